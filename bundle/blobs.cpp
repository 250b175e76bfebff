#include "bundle/blobs.h"

#include <zstd.h>

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "bundle/damage.h"
#include "bundle/digest.h"

namespace tvtriage {
namespace {

// A larger base would cost more to unpack for every file than it saves.
constexpr std::uint64_t kMaxBaseSize = 2 * kMiB;
constexpr std::size_t kBasesKept = 12;
constexpr std::size_t kRowsKept = 4096;
constexpr std::uint64_t kSuspectRatio = 1000;
constexpr std::uint64_t kMaxSuspectBytes = 1024 * kMiB;

std::string compress(std::string_view bytes, std::string_view base) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  ZSTD_CCtx_refPrefix(context.get(), base.data(), base.size());
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size =
      ZSTD_compress2(context.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw Error("cannot compress: {}", ZSTD_getErrorName(size));
  frame.resize(size);
  return frame;
}

std::optional<std::string> decompress(std::string_view frame, std::int64_t size,
                                      std::string_view base) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  const auto expected = static_cast<std::uint64_t>(size);
  if (expected > kMaxFileSize || ZSTD_getFrameContentSize(frame.data(), frame.size()) != expected) {
    return std::nullopt;
  }
  ZSTD_DCtx_reset(context.get(), ZSTD_reset_session_and_parameters);
  ZSTD_DCtx_refPrefix(context.get(), base.data(), base.size());
  std::string bytes(expected, '\0');
  if (ZSTD_decompressDCtx(context.get(), bytes.data(), bytes.size(), frame.data(), frame.size()) !=
      expected) {
    return std::nullopt;
  }
  return bytes;
}

}  // namespace

const std::string& BlobStore::base(const sqlite::Database& database, std::int64_t id) {
  if (const auto found = bases_.find(id); found != bases_.end()) return found->second;
  if (bases_.size() >= kBasesKept) bases_.clear();
  sqlite::Rows row =
      database.query("SELECT size, data FROM blobs WHERE id = ? AND base IS NULL AND size <= ?", id,
                     static_cast<std::int64_t>(kMaxBaseSize));
  return bases_[id] = row.next() ? decompress(row.bytes(1), row.integer(0), {}).value_or("") : "";
}

FileRef BlobStore::put(sqlite::Database& database, std::string_view bytes, const FileRef* similar) {
  if (bytes.size() > kMaxFileSize) throw Error("a file is over {} MiB", kMaxFileSize / kMiB);
  FileRef file{sha256(bytes), bytes.size()};
  if (database.integer("SELECT 1 FROM blobs WHERE sha256 = ?", file.sha256)) return file;

  std::optional<std::int64_t> base_id;
  if (similar != nullptr && similar->size <= kMaxBaseSize) {
    base_id =
        database.integer("SELECT ifnull(base, id) FROM blobs WHERE sha256 = ?", similar->sha256);
  }
  const std::string_view prefix = base_id ? base(database, *base_id) : std::string_view();
  if (prefix.empty()) base_id.reset();
  const std::string frame = compress(bytes, prefix);
  database.execute("INSERT INTO blobs (sha256, size, base, data) VALUES (?, ?, ?, ?)", file.sha256,
                   static_cast<std::int64_t>(file.size), base_id, sqlite::Blob{frame});
  return file;
}

void BlobStore::note_row(const FileRef& file, std::int64_t id) {
  if (rows_.size() >= kRowsKept) rows_.clear();
  rows_[file.sha256] = id;
}

std::string BlobStore::read(const sqlite::Database& database, const FileRef& file) {
  for (int tries = 2; tries > 0; --tries) {
    const auto noted = rows_.find(file.sha256);
    sqlite::Rows row =
        noted != rows_.end()
            ? database.query("SELECT size, base, data FROM blobs WHERE id = ?", noted->second)
            : database.query("SELECT size, base, data FROM blobs WHERE sha256 = ?", file.sha256);
    if (!row.next()) {
      forget_bases();
      continue;
    }
    const auto size = static_cast<std::uint64_t>(row.integer(0));
    if (size > kMaxBaseSize && size <= kMaxFileSize && size / kSuspectRatio > row.bytes(2).size() &&
        (suspect_bytes_ += size) > kMaxSuspectBytes) {
      throw Error("{}: refused: over 1 GiB of its files unpack to over {} times their size",
                  database.label(), kSuspectRatio);
    }
    const std::string_view prefix =
        row.is_null(1) ? std::string_view() : base(database, row.integer(1));
    std::optional<std::string> bytes = decompress(row.bytes(2), row.integer(0), prefix);
    if (bytes && sha256(*bytes) == file.sha256) return std::move(*bytes);
    forget_bases();  // a running capture may have reused the cached base's id
  }
  throw Damaged(database.label(), fmt::format("damaged: the file with SHA-256 {} does not match it",
                                              clip(file.sha256, 15)));
}

}  // namespace tvtriage
