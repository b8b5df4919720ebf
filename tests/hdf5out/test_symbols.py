"""Call sites get the function and line of the call, from programs that report their own."""

import os
import re
import select
import socket

import pytest
from inputs import STARTED_NS, deliver, read, rows, run, write_pack

# `report` stands for an MPI function: it prints where it will return to, as the recorder keeps it.
REPORT = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
void report(int line)
{
    char *address = __builtin_return_address(0);
    struct link_map *module;
    Dl_info unused;
    dladdr1(address, &unused, (void **)&module, RTLD_DL_LINKMAP);
    printf("%lu %d\n", (unsigned long)address - module->l_addr, line);
}
"""
CALLER = """
void report(int line);
volatile int after;
static inline __attribute__((always_inline)) void inlined(void)
{
    report(__LINE__);
    after++;
}
__attribute__((noinline)) static void hidden(void)
{
    report(__LINE__);
    after++;
}
int main(void)
{
    report(__LINE__);
    inlined();
    hidden();
    return 0;
}
"""
SYMBOLS = [b"main", b"inlined", b"hidden"]
CXX_CALLER = """
extern "C" void report(int line);
namespace grid { struct Halo { __attribute__((noinline)) int exchange(double) {
    report(__LINE__);
    return 0;
} }; }
int main() { return grid::Halo().exchange(1); }
"""


@pytest.fixture(autouse=True)
def in_a_source_directory(tmp_path, monkeypatch):
    directory = tmp_path / "mon café"
    directory.mkdir()
    monkeypatch.chdir(directory)
    for name, source in {"report.c": REPORT, "caller.c": CALLER, "caller.cc": CXX_CALLER}.items():
        (directory / name).write_text(source)
    run("cc", "-c", "-fPIC", "report.c")


def build(*flags, compiler="cc", source="caller.c"):
    run(compiler, "-O2", "-Wl,--build-id", *flags, "-o", "app", source, "report.o", "-ldl")


def observe(module="app"):
    """The sites as a pack has them, and the lines that the program says they are on."""
    offsets, lines = zip(*(map(int, line.split()) for line in run("./app").stdout.splitlines()))
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", module).stdout)[1]
    path = os.fsencode(os.path.abspath(module))
    sites = rows("sites", len(lines), module=path, build_id=build_id.encode(), offset=offsets)
    return sites, list(lines)


def resolve(sites, tmp_path, **options):
    pack = write_pack(tmp_path / "job.pack", {"sites": sites})
    output = deliver(pack, tmp_path / "out.h5", **options).stdout.strip()
    return read(output, "sites"), read(output, "diagnostics")


def assert_resolved(sites, lines, tmp_path):
    resolved, diagnostics = resolve(sites, tmp_path)
    assert resolved["line"].tolist() == lines
    assert resolved["symbol"].tolist() == SYMBOLS
    assert {os.path.realpath(file.decode()) for file in resolved["file"]} == {
        os.path.realpath("caller.c")
    }
    assert len(diagnostics) == 0


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(
    "flags", ["-pie -fPIE", "-no-pie", "-gdwarf-4 -O0", "-gz", "-gsplit-dwarf"]
)
def test_a_program(tmp_path, compiler, flags):
    build("-g", *flags.split(), compiler=compiler)
    assert_resolved(*observe(), tmp_path)


def test_a_shared_library(tmp_path):
    run("cc", "-g", "-O2", "-shared", "-fPIC", "-Wl,--build-id", "-o", "libcaller.so", "caller.c")
    build("-rdynamic", source="./libcaller.so")
    assert_resolved(*observe("libcaller.so"), tmp_path)


def test_a_separate_debug_file(tmp_path):
    build("-g")
    run("objcopy", "--only-keep-debug", "app", "app.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
    assert_resolved(*observe(), tmp_path)


def test_cxx_names_are_demangled(tmp_path):
    build("-g", "-O0", compiler="c++", source="caller.cc")
    sites, lines = observe()
    resolved, _ = resolve(sites, tmp_path)
    assert resolved[["symbol", "line"]].tolist() == [(b"grid::Halo::exchange(double)", lines[0])]


@pytest.mark.parametrize(
    ("flags", "symbols"),
    [([], [b"main", b"main", b"hidden"]), (["-s", "-rdynamic"], [b"main", b"main", b""])],
)
def test_without_debug_information_only_certain_symbols_are_given(tmp_path, flags, symbols):
    build(*flags)
    resolved, diagnostics = resolve(observe()[0], tmp_path)
    assert resolved[["symbol", "file", "line"]].tolist() == [(name, b"", 0) for name in symbols]
    assert len(diagnostics) == 0


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda: build("-g", "-O0"), b"module-changed"),
        (lambda: None, b"module-unreadable"),
        (lambda: os.mkfifo("app"), b"module-unreadable"),
        (lambda: os.rename("caller.c", "app"), b"module-unreadable"),
    ],
)
def test_a_module_that_is_not_the_jobs_gets_one_diagnostic_and_no_lines(tmp_path, change, code):
    build("-g")
    sites, _ = observe()
    os.remove("app")
    change()

    resolved, diagnostics = resolve(sites, tmp_path)
    assert resolved.tolist() == sites.tolist()
    assert diagnostics[["rank", "code"]].tolist() == [(-1, code)]
    assert sites["module"][0] in diagnostics["message"][0]


@pytest.mark.parametrize(("seconds_later", "codes"), [(-1, []), (60, [b"module-changed"])])
def test_a_module_without_a_build_id_must_be_older_than_the_job(tmp_path, seconds_later, codes):
    build("-g")
    sites, lines = observe()
    sites["build_id"] = b""
    os.utime("app", (STARTED_NS / 1e9 + seconds_later,) * 2)

    resolved, diagnostics = resolve(sites, tmp_path)
    assert diagnostics["code"].tolist() == codes
    assert resolved["line"].tolist() == ([0, 0, 0] if codes else lines)


def test_no_debuginfod_server_is_asked(tmp_path):
    build("-s")
    with socket.create_server(("127.0.0.1", 0)) as server:
        settings = {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}",
            "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"),
            "DEBUGINFOD_TIMEOUT": "1",
        }
        resolve(observe()[0], tmp_path, env=settings)
        assert select.select([server], [], [], 0)[0] == []
