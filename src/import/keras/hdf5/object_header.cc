#include "import/keras/hdf5/object_header.h"

#include <algorithm>

namespace infer::keras::hdf5 {

ObjectHeader::ObjectHeader(Image& image, uint64_t address) {
  constexpr std::string_view kHeader = "an object header";
  Cursor start = image.At(address, kHeader);
  const bool newer = Cursor(start).Take(4) == "OHDR";
  std::vector<std::string_view> blocks;
  uint64_t flags = 0;
  if (newer) {
    start.Expect("OHDR", 2);
    flags = start.Number(1);
    start.Skip(((flags & 0x20) != 0 ? 16 : 0) + ((flags & 0x10) != 0 ? 4 : 0));
    blocks.push_back(start.Take(start.Number(1 << (flags & 3))));
    start.VerifyChecksum();
  } else {
    start.Expect("", 1);
    start.Skip(7);
    const uint64_t size = start.Number(4);
    start.Skip(4);
    blocks.push_back(start.Take(size));
  }
  const uint64_t type_size = newer ? 1 : 2;
  const uint64_t filler = !newer ? 3 : (flags & 4) != 0 ? 2 : 0;
  for (size_t i = 0; i < blocks.size(); ++i) {
    for (Cursor block = image.Over(blocks[i], kHeader); block.left() >= type_size + 3 + filler;) {
      const auto type = static_cast<MessageType>(block.Number(type_size));
      const uint64_t size = block.Number(2);
      const bool shared = (block.Number(1) & 2) != 0;
      block.Skip(filler);
      Cursor body = image.Over(block.Take(size), kHeader);
      if (type != MessageType::kContinuation) {
        Must(image.budget().ChargeBytes(sizeof(HeaderMessage)));
        messages_.push_back({type, shared, body.rest()});
        continue;
      }
      Cursor next = image.At(body.Address(), kHeader);
      const uint64_t length = body.Length();
      if (newer) next.Check(next.Take(4) == "OCHK");
      blocks.push_back(next.Take(newer ? length - 8 : length));
      if (newer) next.VerifyChecksum();
    }
  }
}

const HeaderMessage* ObjectHeader::Find(MessageType type) const {
  const auto found = std::ranges::find(messages_, type, &HeaderMessage::type);
  return found == messages_.end() ? nullptr : &*found;
}

}  // namespace infer::keras::hdf5
