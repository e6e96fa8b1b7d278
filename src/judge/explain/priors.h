// What reports with a text's topics have turned out to be, as counted in data/priors.tsv.
#pragma once

#include "model/paste.h"

namespace gpuwhy {

/// Naive Bayes, as a logarithm that means something only beside another cause's.
double prior_of(Code cause, const Paste& paste);

}  // namespace gpuwhy
