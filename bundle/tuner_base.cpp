#include "bundle/tuner_base.h"

#include <algorithm>

#include "bundle/records.h"

namespace tvtriage {

const Tuner* base_of(const Tuner* tuner) {
  if (tuner == nullptr) return nullptr;
  const std::string id = text_member(member(tuner->manifest, "base"), "tuner");
  const auto found = std::find_if(tuners().begin(), tuners().end(),
                                  [&](const Tuner& each) { return each.id == id; });
  return found == tuners().end() ? nullptr : &*found;
}

bool takes_advice_from(const Tuner* tuner, const Tuner* owner) {
  if (owner == nullptr || owner == tuner) return true;
  return base_of(tuner) == owner && member(member(tuner->manifest, "base"), "advice") == true;
}

const Tuner* tuner_called(std::string_view name) {
  const auto found = std::find_if(tuners().rbegin(), tuners().rend(), [&](const Tuner& each) {
    return std::find(each.names.begin(), each.names.end(), name) != each.names.end();
  });
  return found == tuners().rend() ? nullptr : &*found;
}

}  // namespace tvtriage
