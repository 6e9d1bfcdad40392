#!/bin/sh
# Makes ./configure in a git checkout. A release tarball has it already.
set -eu
cd "$(dirname "$0")"
for tool in autoconf automake pkg-config; do
    command -v "$tool" >/dev/null || {
        echo "autogen.sh: $tool is missing; on Debian: apt-get install $tool" >&2
        exit 1
    }
done
exec autoreconf --install
