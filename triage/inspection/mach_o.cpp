#include <array>
#include <map>

#include "triage/inspection/checked_bytes.h"
#include "triage/inspection/object_file.h"

namespace tvtriage {
namespace {

using Role = ObjectFile::Role;

// The last bit of each says whether it is the 64-bit form.
constexpr std::uint64_t kThinMagic = 0xFEEDFACE;
constexpr std::uint64_t kFatMagic = 0xCAFEBABE;
constexpr std::uint64_t kMaxSlices = 32;  // Java's classes have the same magic, then 45 or more

bool has_magic(std::string_view bytes, std::uint64_t magic, bool big_endian) {
  return bytes.size() >= 8 && (CheckedBytes(bytes, big_endian).number(0, 4) & ~1U) == magic;
}

bool is_thin(std::string_view bytes) {
  return has_magic(bytes, kThinMagic, false) || has_magic(bytes, kThinMagic, true);
}

std::string machine_of(std::uint64_t cpu_type) {
  static const std::map<std::uint64_t, int> elf_numbers = {
      {7, 3}, {0x1000007, 62}, {12, 40}, {0x100000C, 183}, {18, 20}, {0x1000012, 21}};
  const auto found = elf_numbers.find(cpu_type);
  return found == elf_numbers.end() ? fmt::format("Mach-O CPU {:#x}", cpu_type)
                                    : machine_name(found->second);
}

std::string platform_name(std::uint64_t platform) {
  constexpr std::array<const char*, 8> kNames = {
      "", "macOS", "iOS", "tvOS", "watchOS", "bridgeOS", "Mac Catalyst", "iOS simulator"};
  return platform < kNames.size() ? kNames.at(platform)
                                  : fmt::format("Apple platform {}", platform);
}

void read_symbols(const CheckedBytes& file, const CheckedBytes& command, WorkLimit& limit,
                  ObjectFile& object) {
  constexpr std::uint64_t kDebugging = 0xE0;
  constexpr std::uint64_t kPrivate = 0x10;
  constexpr std::uint64_t kPlace = 0x0E;
  constexpr std::uint64_t kExternal = 0x01;
  constexpr std::uint64_t kWeakReference = 0x40;
  const auto word = static_cast<unsigned>(object.bits / 8);
  const CheckedBytes table = file.part(command.number(8, 4), command.number(12, 4) * (8 + word));
  const CheckedBytes names = file.part(command.number(16, 4), command.number(20, 4));
  limit.spend(table.size());
  object.has_symbol_table = true;
  for (std::uint64_t at = 0; at < table.size(); at += 8 + word) {
    const std::uint64_t type = table.number(at + 4, 1);
    if ((type & kDebugging) != 0 || (type & kExternal) == 0) continue;
    std::string name = limit.copy(names.text(table.number(at, 4)));
    // A common symbol has no section but a non-zero size, and counts as defined.
    if ((type & kPlace) != 0 || table.number(at + 8, word) != 0) {
      ((type & kPrivate) != 0 ? object.hidden : object.exports).insert(std::move(name));
      continue;
    }
    if ((table.number(at + 6, 2) & kWeakReference) != 0) object.optional.insert(name);
    object.undefined.insert(std::move(name));
  }
}

void read_command(const CheckedBytes& file, const CheckedBytes& command, WorkLimit& limit,
                  ObjectFile& object) {
  switch (command.number(0, 4)) {
    case 0x02:  // LC_SYMTAB
      return read_symbols(file, command, limit, object);
    case 0x0C:  // LC_LOAD_DYLIB, and its weak and re-exporting forms
    case 0x80000018:
    case 0x8000001F:
      object.needed.emplace_back(command.text(command.number(8, 4)));
      break;
    case 0x24:  // LC_VERSION_MIN_MACOSX
      object.abi = "macOS";
      break;
    case 0x25:  // LC_VERSION_MIN_IPHONEOS
      object.abi = "iOS";
      break;
    case 0x32:  // LC_BUILD_VERSION
      object.abi = platform_name(command.number(8, 4));
      break;
    default:
      break;
  }
}

ObjectFile read_thin(std::string_view bytes) {
  constexpr std::uint64_t kPieFlag = 0x200000;
  if (!is_thin(bytes)) throw Error("a slice of this fat file is no Mach-O image");
  ObjectFile object{.format = ObjectFile::Format::kMachO,
                    .big_endian = has_magic(bytes, kThinMagic, true)};
  const CheckedBytes file(bytes, object.big_endian);
  object.bits = (file.number(0, 4) & 1) != 0 ? 64 : 32;
  object.machine = machine_of(file.number(4, 4));
  const std::uint64_t type = file.number(12, 4);
  if (type == 1) object.role = Role::kObject;
  if (type == 2) object.role = Role::kExecutable;
  if (type == 6 || type == 8) object.role = Role::kLibrary;
  // 64-bit Apple code is always position-independent.
  if (object.bits == 64) object.position_independent = true;
  if (type == 2) object.position_independent = (file.number(24, 4) & kPieFlag) != 0;
  const CheckedBytes commands = file.part(object.bits == 64 ? 32 : 28, file.number(20, 4));
  WorkLimit limit(bytes.size());
  for (std::uint64_t at = 0, left = file.number(16, 4); left > 0; --left) {
    const CheckedBytes command = commands.part(at, commands.number(at + 4, 4));
    read_command(file, command, limit, object);
    at += command.size();
  }
  return object;
}

}  // namespace

bool is_mach_o(std::string_view bytes) {
  if (!has_magic(bytes, kFatMagic, true)) return is_thin(bytes);
  const std::uint64_t slices = CheckedBytes(bytes, true).number(4, 4);
  return slices > 0 && slices <= kMaxSlices;
}

std::vector<ObjectFile> read_mach_o(std::string_view bytes) {
  if (is_thin(bytes)) return {read_thin(bytes)};
  const CheckedBytes file(bytes, true);
  const unsigned word = (file.number(0, 4) & 1) != 0 ? 8 : 4;
  std::vector<ObjectFile> slices;
  WorkLimit limit(bytes.size());
  for (std::uint64_t at = 8; slices.size() < file.number(4, 4); at += word == 8 ? 32 : 20) {
    const CheckedBytes slice =
        file.part(file.number(at + 8, word), file.number(at + 8 + word, word));
    limit.spend(4 * slice.size());
    slices.push_back(read_thin(slice.view()));
  }
  return slices;
}

}  // namespace tvtriage
