#pragma once

// What the rows of functions.txt may use.

#include <cusolverDn.h>
#include <cusolverRf.h>
#include <cusolverSp.h>
#include <cusolverSp_LOWLEVEL_PREVIEW.h>

#include "libs/cusolver/linear.h"
#include "libs/cusolver/orthogonal.h"
#include "libs/cusolver/sparse.h"
#include "libs/cusolver/spectral.h"
