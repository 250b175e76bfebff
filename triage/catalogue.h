#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/embedded.h"
#include "triage/signature.h"

namespace tvtriage {

std::span<const EmbeddedFile> builtin_signatures();

// A pattern that matched a line.
struct Hit {
  const Signature* signature = nullptr;
  const Pattern* pattern = nullptr;
  std::string_view line;
  Json facts = Json::object();
};

// Every signature, ready to match.
class Catalogue {
 public:
  explicit Catalogue(std::vector<Signature> signatures);
  ~Catalogue();
  static const Catalogue& builtin();

  const std::vector<Signature>& signatures() const { return signatures_; }
  // Throws Error if there is no such cause.
  const Signature& cause(std::string_view id) const;

  // Appends the patterns that match, before their `context` and `steps` are looked at.
  void match(std::string_view line, std::vector<Hit>& hits) const;

 private:
  struct Index;

  std::vector<Signature> signatures_;
  std::unique_ptr<Index> index_;
};

}  // namespace tvtriage
