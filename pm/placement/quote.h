#pragma once

#include "lib/quote.h"
