#include <algorithm>

#include "triage/inspection/elf_machines.h"
#include "triage/inspection/object_file.h"

namespace tvtriage {
namespace {

using Role = ObjectFile::Role;

enum SectionType : std::uint32_t {
  kSymbols = 2,
  kRelocationsWithAddends = 4,
  kDynamic = 6,
  kNote = 7,
  kRelocations = 9,
  kDynamicSymbols = 11,
  kArmAttributes = 0x70000003,
};

struct Section {
  std::uint64_t type;
  std::uint64_t flags;
  std::uint64_t offset;
  std::uint64_t size;
  std::uint64_t link;
  std::uint64_t info;

  bool is_loaded_read_only() const { return (flags & 3) == 2; }
};

// The 32-bit and 64-bit structures mostly differ in the width of addresses alone, `word_`.
class ElfReader {
 public:
  explicit ElfReader(std::string_view bytes)
      : file_(bytes, bytes.size() > 5 && bytes[5] == 2), limit_(bytes.size()) {
    const std::uint64_t elf_class = file_.number(4, 1);
    const std::uint64_t order = file_.number(5, 1);
    if (elf_class < 1 || elf_class > 2 || order < 1 || order > 2) {
      throw Error("damaged: its ELF header gives no word size or byte order");
    }
    word_ = elf_class == 1 ? 4 : 8;
    object_.bits = static_cast<int>(8 * word_);
    object_.big_endian = order == 2;
  }

  ObjectFile read() {
    read_header();
    read_sections();
    if (object_.role == Role::kExecutable) object_.position_independent = false;
    if (object_.role == Role::kObject && elf::knows_relocations(machine_))
      object_.position_independent = true;
    for (const Section& section : sections_) read_section(section);
    return std::move(object_);
  }

 private:
  std::uint64_t word(const CheckedBytes& bytes, std::uint64_t offset) const {
    return bytes.number(offset, static_cast<unsigned>(word_));
  }

  void read_header() {
    const std::uint64_t type = file_.number(16, 2);
    if (type == 1) object_.role = Role::kObject;
    if (type == 2) object_.role = Role::kExecutable;
    if (type == 3) object_.role = Role::kLibrary;
    object_.e_machine = machine_ = static_cast<int>(file_.number(18, 2));
    object_.machine = machine_name(machine_);
    const std::uint64_t flags = file_.number(24 + 3 * word_, 4);
    object_.float_abi = elf::float_abi_in_flags(machine_, flags);
    const std::uint64_t system = file_.number(7, 1);
    object_.abi = system == 3 ? "GNU/Linux" : "System V";
    if (system != 0 && system != 3) object_.abi = fmt::format("OS ABI {}", system);
    if (machine_ == elf::kArm && flags >> 24 != 0) object_.abi = fmt::format("EABI{}", flags >> 24);
  }

  void read_sections() {
    const std::uint64_t start = word(file_, 24 + 2 * word_);
    if (start == 0) return;
    const std::uint64_t entry_size = 16 + 6 * word_;
    std::uint64_t count = file_.number(36 + 3 * word_, 2);
    // A count too large for the header is the size of section 0.
    if (count == 0) count = word(file_.part(start, entry_size), 8 + 3 * word_);
    const CheckedBytes table = file_.part(start, std::min(count, file_.size()) * entry_size);
    for (std::uint64_t at = 0; at < table.size(); at += entry_size) {
      sections_.push_back({table.number(at + 4, 4), word(table, at + 8),
                           word(table, at + 8 + 2 * word_), word(table, at + 8 + 3 * word_),
                           table.number(at + 8 + 4 * word_, 4),
                           table.number(at + 12 + 4 * word_, 4)});
    }
  }

  const Section& section_at(std::uint64_t index) const {
    if (index >= sections_.size()) throw Error("damaged: it refers to a section that it lacks");
    return sections_[index];
  }

  CheckedBytes contents(const Section& section) {
    const CheckedBytes bytes = file_.part(section.offset, section.size);
    limit_.spend(bytes.size());
    return bytes;
  }

  void read_section(const Section& section) {
    const bool is_object = object_.role == Role::kObject;
    if (section.type == (is_object ? kSymbols : kDynamicSymbols)) read_symbols(section);
    if (section.type == kDynamic) read_dynamic(section);
    if (is_object && (section.type == kRelocations || section.type == kRelocationsWithAddends))
      read_relocations(section);
    if (section.type == kNote && section.size > 20 &&
        file_.part(section.offset, 20).text(12) == "Android")
      object_.abi = "Android";
    if (section.type == kArmAttributes && machine_ == elf::kArm && object_.float_abi.empty()) {
      object_.float_abi = elf::float_abi_in_arm_attributes(contents(section));
    }
  }

  void read_symbols(const Section& section) {
    constexpr std::uint64_t kLocal = 0;
    constexpr std::uint64_t kWeak = 2;
    const CheckedBytes table = contents(section);
    const CheckedBytes names = contents(section_at(section.link));
    const std::uint64_t entry_size = 8 + 2 * word_;
    const std::uint64_t info = word_ == 8 ? 4 : 12;
    object_.has_symbol_table = true;
    for (std::uint64_t at = 0; at + entry_size <= table.size(); at += entry_size) {
      const std::uint64_t binding = table.number(at + info, 1) >> 4;
      if (binding == kLocal) continue;
      std::string name = limit_.copy(names.text(table.number(at, 4)));
      const std::uint64_t visibility = table.number(at + info + 1, 1) & 3;
      if (table.number(at + info + 2, 2) != 0) {
        (visibility == 1 || visibility == 2 ? object_.hidden : object_.exports)
            .insert(std::move(name));
        continue;
      }
      if (binding == kWeak) object_.optional.insert(name);
      object_.undefined.insert(std::move(name));
    }
  }

  void read_dynamic(const Section& section) {
    constexpr std::uint64_t kNeeded = 1;
    constexpr std::uint64_t kTextRelocations = 22;
    constexpr std::uint64_t kFlags = 30;
    constexpr std::uint64_t kMoreFlags = 0x6FFFFFFB;
    constexpr std::uint64_t kIsExecutable = 0x8000000;
    const CheckedBytes table = contents(section);
    const CheckedBytes names = contents(section_at(section.link));
    if (object_.role == Role::kLibrary) object_.position_independent = true;
    for (std::uint64_t at = 0; at + 2 * word_ <= table.size() && word(table, at) != 0;
         at += 2 * word_) {
      const std::uint64_t tag = word(table, at);
      const std::uint64_t value = word(table, at + word_);
      if (tag == kNeeded) object_.needed.push_back(limit_.copy(names.text(value)));
      if (tag == kTextRelocations || (tag == kFlags && (value & 4) != 0))
        object_.position_independent = false;
      if (tag == kMoreFlags && (value & kIsExecutable) != 0) object_.role = Role::kExecutable;
    }
  }

  void read_relocations(const Section& section) {
    if (object_.position_independent != true || !section_at(section.info).is_loaded_read_only())
      return;
    const CheckedBytes table = contents(section);
    const std::uint64_t entry_size = (section.type == kRelocations ? 2 : 3) * word_;
    for (std::uint64_t at = 0; at + entry_size <= table.size(); at += entry_size) {
      const std::uint64_t type = word(table, at + word_) & (word_ == 8 ? 0xFFFFFFFF : 0xFF);
      if (elf::is_absolute(machine_, type)) object_.position_independent = false;
    }
  }

  CheckedBytes file_;
  WorkLimit limit_;
  std::uint64_t word_ = 0;
  int machine_ = 0;
  std::vector<Section> sections_;
  ObjectFile object_;
};

}  // namespace

bool is_elf(std::string_view bytes) { return bytes.starts_with("\177ELF"); }

ObjectFile read_elf(std::string_view bytes) { return ElfReader(bytes).read(); }

}  // namespace tvtriage
