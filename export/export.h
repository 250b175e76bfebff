#pragma once

#include "bundle/bundle.h"
#include "export/redactor.h"
#include "triage/diagnosis/triage_builder.h"
#include "triage/inputs/input_files.h"
#include "triage/inspection/device.h"

namespace tvtriage {

struct ExportOptions {
  std::vector<std::int64_t> numbers;
  bool all = false;
  bool redacts = true;
  std::vector<std::string> patterns;
  bool with_artifacts = true;
  bool with_weights = false;
  std::uint64_t max_size = 0;
  std::optional<Device> device;
};

struct ExportResult {
  struct Exposure {
    std::string member;
    std::vector<Redactor::Replacement> holds;
  };

  Triage triage;                   // of the zip
  std::vector<std::int64_t> kept;  // the candidates that have files
  std::vector<std::pair<std::string, std::uint64_t>> members;
  std::vector<std::string> left_out;
  std::vector<Redactor::Replacement> replacements;
  std::vector<std::string> ordinary_words;
  std::vector<Exposure> exposures;  // binaries that hold something private
};

// These write `zip`, and throw Error if it cannot be made to fit.
ExportResult export_bundle(const Bundle& bundle, const ExportOptions& options,
                           const Catalogue& catalogue, const fs::path& zip);
// `files` are those of `input`, which holds no bundle.
ExportResult export_logs(const std::string& input, const InputFiles& files,
                         const ExportOptions& options, const Catalogue& catalogue,
                         const fs::path& zip);

}  // namespace tvtriage
