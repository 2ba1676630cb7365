// The controls of controls.py. Each is built from its description and returns its `node`.
// It calls `choose` with {index} for a notch, or with {own} for a value that needs Python.
// `unlock`, if it has one, is called when the reader asks for Python.

const CONTROLS = {};

CONTROLS.Slider = ({ label, texts, start, values, stops, whole }, choose) => {
  const input = element("input", { type: "range", min: 0, max: texts.length - 1, value: start, ariaLabel: label });
  const shown = element("b", { ariaHidden: "true" });
  const echo = () => (input.ariaValueText = shown.textContent = texts[input.value]);
  input.oninput = () => {
    echo();
    choose({ index: input.valueAsNumber });
  };
  echo();

  // The slider gains stops between and beyond its notches, and its number can be typed.
  function unlock() {
    const [min, max, value] = [stops[0], stops.at(-1), values[input.value]];
    const box = element("input", { type: "number", min, max, step: whole ? 1 : "any", value, ariaLabel: t`${label}, typed` });
    const pick = (own) => {
      input.ariaValueText = box.value;
      choose(values.includes(own) ? { index: values.indexOf(own) } : { own });
    };
    Object.assign(input, { max: stops.length - 1, value: stops.indexOf(value) });
    input.oninput = () => pick((box.value = stops[input.value]));
    box.onchange = () => {
      input.value = Math.max(0, stops.findLastIndex((stop) => stop <= box.valueAsNumber));
      pick(box.valueAsNumber);
    };
    shown.replaceWith(box);
  }
  const node = element("div", { className: "live-slider" }, element("span", {}, label, shown), input);
  return { node, unlock: stops && unlock };
};

CONTROLS.Choice = ({ label, texts, start }, choose) => {
  const name = `live-${Math.random()}`;
  const options = texts.map((text, index) => {
    const input = element("input", { type: "radio", name, checked: index === start, onchange: () => choose({ index }) });
    return element("label", {}, input, text);
  });
  const group = { className: "live-choice", role: "radiogroup", ariaLabel: label };
  const node = element("div", group, element("span", {}, label), element("div", {}, ...options));
  return { node, deselect: () => options.forEach((option) => (option.control.checked = false)) };
};

CONTROLS.Toggle = ({ label, start }, choose) => {
  const input = element("input", { type: "checkbox", role: "switch", checked: start === 1 });
  input.onchange = () => choose({ index: Number(input.checked) });
  return { node: element("label", { className: "live-toggle" }, input, label) };
};
