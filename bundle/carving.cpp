// The layout of pages and rows is that of sqlite.org/fileformat2.html.
#include "bundle/carving.h"

#include <fcntl.h>

#include <bit>
#include <set>

#include "base/error.h"
#include "bundle/rollback_journal.h"
#include "bundle/schema.h"

namespace tvtriage {
namespace {

constexpr char kTableLeaf = 0x0d;
constexpr char kIndexLeaf = 0x0a;
constexpr char kIndexInterior = 0x02;

// Reads past the end as zeros, and remembers that it did.
class ByteCursor {
 public:
  explicit ByteCursor(std::string_view bytes) : rest_(bytes) {}

  bool is_whole() const { return is_whole_; }
  std::size_t left() const { return rest_.size(); }

  std::string_view take(std::uint64_t size) {
    is_whole_ = is_whole_ && size <= rest_.size();
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }
  std::uint64_t number(std::size_t size) { return big_endian(take(size)); }
  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (int count = 0; count < 8; ++count) {
      const std::uint64_t byte = number(1);
      value = value << 7 | (byte & 0x7f);
      if (byte < 0x80) return value;
    }
    return value << 8 | number(1);
  }

 private:
  std::string_view rest_;
  bool is_whole_ = true;
};

struct Column {
  char type = 'n';  // null, integer, text, blob, or ? for any other
  std::int64_t integer = 0;
  std::string_view bytes;
};

// Empty if they are not all there.
std::vector<Column> columns_of(std::string_view payload) {
  constexpr std::size_t kMostColumns = 5;
  ByteCursor values(payload);
  const std::uint64_t header_size = values.varint();
  ByteCursor types(values.take(header_size - (payload.size() - values.left())));
  std::vector<Column> columns;
  while (types.left() > 0 && columns.size() <= kMostColumns) {
    const std::uint64_t type = types.varint();
    Column& column = columns.emplace_back();
    if (type >= 12) {
      column = {type % 2 == 0 ? 'b' : 't', 0, values.take((type - 12) / 2)};
    } else if (type == 8 || type == 9) {
      column = {'i', static_cast<std::int64_t>(type - 8)};
    } else if (type >= 1 && type <= 6) {
      column = {'i', static_cast<std::int64_t>(values.number(type <= 4 ? type : 2 * type - 4))};
    } else if (type != 0) {
      column.type = '?';
    }
  }
  return values.is_whole() && types.is_whole() ? columns : std::vector<Column>();
}

class Carver {
 public:
  Carver(const BundleFile& file, sqlite::Database& rows)
      : file_(open_file(file.path, O_RDONLY)), size_(fs::file_size(file.path)), rows_(rows) {
    const std::string header = read_at(file_, 0, kSqliteHeaderSize);
    const auto field = [&](std::size_t offset, std::size_t size) {
      return header.size() == kSqliteHeaderSize ? big_endian(header.substr(offset, size)) : 0;
    };
    page_size_ = field(16, 2) == 1 ? 65536 : field(16, 2);
    if (page_size_ < 512 || !std::has_single_bit(page_size_) || field(68, 4) != kApplicationId) {
      throw Error(
          "{}: cut off or damaged at its start, so nothing of it can be read; copy it again",
          file.name);
    }
    check_format_version(file.name, static_cast<std::int64_t>(field(60, 4)));
    note_free_pages(field(32, 4));
  }

  void carve() {
    for (std::uint64_t number = 2; (number - 1) * page_size_ < size_; ++number) {
      if (!free_pages_.contains(number)) carve_page(page(number));
    }
  }

 private:
  std::string page(std::uint64_t number) const {
    return number == 0 ? "" : read_at(file_, (number - 1) * page_size_, page_size_);
  }

  // They may still hold rows that were since replaced.
  void note_free_pages(std::uint64_t trunk) {
    while (trunk != 0 && free_pages_.insert(trunk).second) {
      const std::string bytes = page(trunk);
      ByteCursor list(bytes);
      trunk = list.number(4);
      for (std::uint64_t count = list.number(4); count > 0 && list.left() > 0; --count)
        free_pages_.insert(list.number(4));
    }
  }

  void carve_page(std::string_view bytes) {
    const char type = bytes.front();
    if (type != kTableLeaf && type != kIndexLeaf && type != kIndexInterior) return;
    ByteCursor header(bytes);
    header.take(3);
    const std::uint64_t count = header.number(2);
    header.take(type == kIndexInterior ? 7 : 3);
    for (std::uint64_t each = 0; each < count && header.left() > 0; ++each) {
      ByteCursor cell(bytes.substr(std::min<std::size_t>(header.number(2), bytes.size())));
      if (type == kIndexInterior) cell.take(4);
      const std::uint64_t size = cell.varint();
      const auto id = static_cast<std::int64_t>(type == kTableLeaf ? cell.varint() : 0);
      add_row(id, columns_of(payload_of(cell, size, type)));
    }
  }

  // Empty if a part is missing.
  std::string payload_of(ByteCursor cell, std::uint64_t size, char type) {
    // Cells that overlap, or share their overflow pages, could multiply the work without end.
    if (size > size_ || carved_bytes_ > 4 * size_) return "";
    const std::uint64_t most = type == kTableLeaf ? page_size_ - 35 : (page_size_ - 12) / 4 - 23;
    const std::uint64_t least = (page_size_ - 12) / 8 - 23;
    const std::uint64_t even = size > most ? least + (size - least) % (page_size_ - 4) : size;
    std::string payload(cell.take(even <= most ? even : least));
    for (std::uint64_t next = payload.size() < size ? cell.number(4) : 0;
         cell.is_whole() && payload.size() < size;) {
      const std::string overflow = page(next);
      if (overflow.size() < page_size_) break;
      next = big_endian(overflow.substr(0, 4));
      payload.append(overflow, 4, size - payload.size());
    }
    carved_bytes_ += payload.size();
    return payload.size() == size ? payload : "";
  }

  // The types of its columns tell a row's table. Of two copies of a record, the later is the
  // longer.
  void add_row(std::int64_t id, const std::vector<Column>& row) {
    std::string types;
    for (const Column& column : row) types += column.type;
    constexpr std::string_view kIfLater =
        "ON CONFLICT (id) DO UPDATE SET record = excluded.record"
        " WHERE length(excluded.record) > length(record)";
    if (types == "titi") {
      rows_.execute("INSERT OR IGNORE INTO files VALUES (?, ?, ?, ?)", row[0].bytes, row[1].integer,
                    row[2].bytes, row[3].integer);
    } else if (types == "ntinb" || types == "ntiib") {
      rows_.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?, ?, ?)", id, row[1].bytes,
                    row[2].integer,
                    row[3].type == 'i' ? std::optional(row[3].integer) : std::nullopt,
                    sqlite::Blob{row[4].bytes});
    } else if (types == "ntt") {
      rows_.execute(fmt::format("INSERT INTO candidates VALUES (?, ?, ?) {}", kIfLater), id,
                    row[1].bytes, row[2].bytes);
    } else if (types == "nt") {
      const bool is_task = row[1].bytes.starts_with(fmt::format(R"({{"id":{},"run":)", id));
      rows_.execute(
          fmt::format("INSERT INTO {} VALUES (?, ?) {}", is_task ? "tasks" : "runs", kIfLater), id,
          row[1].bytes);
    }
  }

  Fd file_;
  std::uint64_t size_;
  sqlite::Database& rows_;
  std::uint64_t page_size_ = 0;
  std::uint64_t carved_bytes_ = 0;
  std::set<std::uint64_t> free_pages_;
};

}  // namespace

Bundle carve_database(const BundleFile& file) {
  Bundle bundle = Bundle::create_temporary(file.name);
  bundle.transaction([&] { Carver(file, bundle.database_).carve(); });
  return bundle;
}

}  // namespace tvtriage
