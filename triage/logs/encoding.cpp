#include "triage/logs/encoding.h"

#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/file.h"

namespace tvtriage {
namespace {

constexpr std::size_t kSampleSize = 8 * kKiB;
constexpr std::uint64_t kMaxLeadingZeros = 256 * kMiB;
constexpr int kMinConfidence = 70;  // of 100; ICU's weaker guesses can have the wrong byte order

class Converter : public ByteSource {
 public:
  Converter(Source source, const char* encoding)
      : source_(std::move(source)),
        from_(ucnv_open(encoding, &status_)),
        to_(ucnv_open("UTF-8", &status_)) {
    if (U_FAILURE(status_)) throw Error("cannot convert {}: {}", encoding, u_errorName(status_));
  }

 private:
  std::size_t produce(char* buffer, std::size_t size) override {
    for (char* out = buffer;;) {
      const std::string_view input = source_->peek(kSampleSize);
      const char* in = input.data();
      status_ = U_ZERO_ERROR;
      ucnv_convertEx(to_.getAlias(), from_.getAlias(), &out, buffer + size, &in, in + input.size(),
                     pivot_.data(), &pivot_read_, &pivot_write_, pivot_.data() + pivot_.size(),
                     /*reset=*/0, /*flush=*/0, &status_);
      source_->discard(in - input.data());
      if (out > buffer || in == input.data()) return out - buffer;
    }
  }

  Source source_;
  UErrorCode status_ = U_ZERO_ERROR;
  icu::LocalUConverterPointer from_;
  icu::LocalUConverterPointer to_;
  std::array<UChar, kKiB> pivot_{};  // ICU converts by way of UTF-16
  UChar* pivot_read_ = pivot_.data();
  UChar* pivot_write_ = pivot_.data();
};

// ICU's guesses at 8-bit encodings are ignored: it calls an ASCII start Latin-1, which would
// garble any UTF-8 further on.
Source converted(Source source) {
  const std::string_view sample = source->peek(256);
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
  ucsdet_setText(detector.getAlias(), sample.data(), static_cast<int>(sample.size()), &status);
  const UCharsetMatch* match = ucsdet_detect(detector.getAlias(), &status);
  if (match == nullptr || ucsdet_getConfidence(match, &status) < kMinConfidence) return source;
  const std::string name = ucsdet_getName(match, &status);
  if (!name.starts_with("UTF-") || name == "UTF-8") return source;
  return std::make_unique<Converter>(std::move(source), name.c_str());
}

// A log that was rotated while its writer had it open starts with zeros.
void skip_leading_zeros(ByteSource& source) {
  // Up to three zeros may be part of a character of UTF-32.
  if (source.peek(4) != std::string_view("\0\0\0\0", 4)) return;
  for (std::uint64_t skipped = 0; skipped <= kMaxLeadingZeros; skipped += kSampleSize) {
    const std::string_view sample = source.peek(kSampleSize);
    if (sample.empty()) break;
    const std::size_t zeros = std::min(sample.find_first_not_of('\0'), sample.size());
    source.discard(zeros);
    if (zeros < sample.size()) return;
  }
  throw Error(
      "not a tvtriage bundle or a log: only zero bytes, up to its end or the limit of {} MiB",
      kMaxLeadingZeros / kMiB);
}

// A run of one control byte counts once, since a crash can leave a block of zeros in a log.
bool is_binary(std::string_view sample) {
  std::size_t runs = 0;
  char previous = ' ';
  for (const char byte : sample) {
    const bool is_control = byte != '\x1b' && (byte & 0xE0) == 0 && (byte < '\a' || byte > '\r');
    runs += is_control && byte != previous ? 1 : 0;
    previous = byte;
  }
  return runs > sample.size() / 25 || sample.starts_with("\x89PNG") ||
         sample.starts_with("\177ELF") || sample.starts_with("%PDF-");
}

}  // namespace

Source as_utf8(Source source) {
  skip_leading_zeros(*source);
  source = converted(std::move(source));
  if (source->peek(3) == "\uFEFF") source->discard(3);
  if (is_binary(source->peek(kSampleSize))) {
    throw NotText(
        "not a tvtriage bundle or a log: binary data (over the limit of 4% control bytes)");
  }
  return source;
}

}  // namespace tvtriage
