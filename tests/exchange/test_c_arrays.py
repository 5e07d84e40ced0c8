"""A .tflite file, in the ways that people keep one in C source."""

import pytest

from chipfit_host.errors import ChipfitError
from chipfit_host.exchange import importing
from chipfit_host.exchange.importing import c_arrays, read_model
from exchange.lite import Lite

FILE = Lite(6).dense(8, activation="RELU").dense(3).file()


def listed(form=lambda x: f"0x{x:02x}", content=FILE, end="\n"):
    rows = (", ".join(map(form, content[at : at + 12])) for at in range(0, len(content), 12))
    return ("," + end).join(rows)


def quoted(form):
    return "\n".join('"' + "".join(map(form, FILE[at : at + 20])) + '"' for at in range(0, len(FILE), 20))


SOURCES = {
    "xxd": f"unsigned char net_tflite[] = {{\n{listed()}\n}};\nunsigned int net_tflite_len = {len(FILE)};",
    "attributes": '// It\'s {old}\n#include "model.h"\n#define ALIGN __attribute__((aligned(4)))\nnamespace a {\n'
    f"alignas(8) const uint8_t g_model[{len(FILE)}] ALIGN PROGMEM =\n{{{listed('0X{:X}'.format)},}};\n}}",
    "decimal": f"std::array<uint8_t, {len(FILE)}> net{{{{{listed(str)}}}}};",
    "signed": f"const signed char net[] = {{{listed(lambda x: str(x - 256 * (x > 127)))}}};",
    "casts": f"const char net[] = {{{listed('(char) {:#x}U'.format)}}};",
    "characters": "char net[] = {" + listed(lambda x: f"'\\x{x:x}'") + "};",
    "comments": f"/* char old[] = {{{listed()}}}; */ char net[] = {{ /* }} */ {listed(end=' // a, }' + chr(10))}}};",
    "macro": "#define NET { \\\n" + listed(end=" \\\n") + " }",
    "among others": f'char *url = "http://a";\nfloat x[] = {{{"0.5f, " * 9}}};\nchar photo[] = {{{listed(content=bytes(99))}}};'
    f"\nchar net[] = {{{listed()}}};\nvoid setup() {{ Serial.begin(115200, SERIAL_8N1); }}",
    "string": "const char net[] =\n" + quoted("\\x{:x}".format) + ";",
    "octal string": "char net[] = {" + quoted(lambda x: chr(x) if chr(x) in "TFL/*" else f"\\{x:03o}") + "};",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", SOURCES)
def test_each_form_holds_the_files_bytes(tmp_path, monkeypatch, form, encoding):
    monkeypatch.setattr(c_arrays, "_CHUNK", 500)
    (path := tmp_path / "net.h").write_text(
        SOURCES[form], encoding, newline="\n" if encoding == "utf-8" else "\r\n"
    )
    assert c_arrays.tflite_bytes(path) == FILE


@pytest.mark.parametrize("name", ["net.h", "net.cc", "NET.CPP", "net.ino"])
def test_it_imports_as_the_file_does(tmp_path, imported, name):
    (tmp_path / name).write_text(SOURCES["xxd"])
    assert read_model(tmp_path / name).get_weights() == imported(FILE)[0].get_weights()


REFUSED = {
    "only declares": "extern const unsigned char g_model[];\nextern const int g_model_len;",
    "TensorFlow Lite .int8 quantized": '#include "edge-impulse-sdk/tensorflow/lite/c/common.h"\n'
    f"const ALIGN(8) int8_t tensor_data2[16] = {{{listed(str, range(16))}}};",
    "2 models: small, large": f"char small[] = {{{listed()}}};\nchar large[9] ALIGN = {{{listed()}}};",
    "net_tflite has no end": SOURCES["xxd"][:2000],
    "net is damaged: '0x100' is not a byte": f"char net[] = {{{listed()}, 0x100}};",
    "damaged": f"char net[] = {{{listed(content=FILE[:200])}}};",
    "65,537 arrays or more": f"{{{'0, ' * 9}}}," * 70_000,
    "no array": "int predict(float *x) { if (x[0] < 2.5) { return 0; } return 1; }",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_holds_no_one_model_says_why(tmp_path, cause):
    (path := tmp_path / "net.cpp").write_text(REFUSED[cause])
    with pytest.raises(ChipfitError, match=cause):
        read_model(path)


def test_the_limits_hold(tmp_path, monkeypatch):
    wide = Lite(2).dense(5000).file()
    (path := tmp_path / "net.h").write_text(f"char net[] = {{{listed(content=wide)}}};")
    with pytest.raises(ChipfitError, match="5,000 outputs"):
        read_model(path)
    monkeypatch.setattr(importing, "MOST_BYTES", len(wide))
    with pytest.raises(ChipfitError, match="bytes, and chipfit's limit"):
        read_model(path)
