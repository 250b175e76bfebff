// Says what is at fault in a reduced variant.
#pragma once

#include "replay/reduce/trials.h"

namespace tvtriage {

// The last step without which the variant passes; or else its last step, if it has any.
std::optional<std::size_t> blame_step(Trials& trials, const Variant& variant, Reduction& reduction);

// Fills in where in the compiler it goes wrong. Gives the fix that goes with each of the cures.
std::vector<Json> blame_passes(Trials& trials, const Variant& variant, const FailureMark& mark,
                               const Catalogue& catalogue, Reduction& reduction);

// Such as "vectorize makes StorageRewrite fail: ...". `diagnosis` is of the variant's failure.
std::string title_of(const Reduction& reduction, const Diagnosis& diagnosis,
                     const FailureMark& mark);

}  // namespace tvtriage
