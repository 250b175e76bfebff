#pragma once

#include <string>
#include <vector>

#include "report/layout.h"
#include "triage/matching/signature.h"

namespace tvtriage {

std::string cause_list_text(const std::vector<Signature>& causes);
std::string cause_text(const Signature& cause, Style style);
// The manual's page of causes.
std::string causes_markdown(const std::vector<const Signature*>& causes);
Json cause_json(const Signature& cause);

}  // namespace tvtriage
