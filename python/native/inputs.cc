#include "python/native/inputs.h"

namespace infer::python {

Feeds Gather(const Model& model, nb::handle inputs) {
  Feeds feeds;
  const auto add = [&](Port port, nb::handle value) {
    const int input = Check(model.InputIndex(port));
    feeds.push_back({input, Array::For(model.inputs()[input], value)});
  };
  if (inputs.is_none()) return feeds;
  if (nb::isinstance<nb::dict>(inputs)) {
    // Converting a value may run code that changes the dictionary, so each is held meanwhile.
    for (const auto [key, value] : nb::borrow<nb::dict>(inputs))
      add(PortOf(key), nb::borrow(value));
  } else if (!model.inputs().empty() && Array::IfReady(inputs, model.inputs()[0].type)) {
    add(0, inputs);
  } else if (nb::hasattr(inputs, "keys")) {
    for (const nb::handle key : inputs.attr("keys")()) add(PortOf(key), nb::object(inputs[key]));
  } else {
    add(0, inputs);
  }
  return feeds;
}

}  // namespace infer::python
