"""Debian's papi-tools, built for PAPI 7.0, run unmodified on our library."""

import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from papi_build import LIB, run
from prerequisites import need

FAULTS = "perf::PAGE-FAULTS"
MACHINE = (
    "package:2 [numa(memory=1073741824)] l2:4(size=1048576) l1d:1(size=49152) l1i:1 core:1 pu:2"
)


@pytest.fixture(autouse=True)
def papi_tools():
    need(shutil.which("papi_avail"), "papi-tools")


def tool(name, *arguments, **variables):
    return run(f"papi_{name}", *arguments, LD_BIND_NOW=1, **variables).stdout


def fields(text):
    return dict(re.findall(r"^\s*(\S.*?)\s*: +(.*?)\s*$", text, re.MULTILINE))


def test_the_tools_load_our_library():
    assert f"libpapi.so.7.0 => {LIB}/" in run("ldd", shutil.which("papi_avail")).stdout


def test_version():
    assert tool("version").startswith("PAPI Version: 7.")


def test_avail_lists_every_preset():
    assert len(re.findall(r"^PAPI_\w+ +0x8000", tool("avail"), re.MULTILINE)) == 108
    assert fields(tool("avail", "-e", "PAPI_TOT_INS"))["Event Code"].startswith("0x80000032")


def test_avail_describes_this_cpu():
    found, cpu = fields(tool("avail")), fields(Path("/proc/cpuinfo").read_text())
    assert int(found["Total cores"]) == os.sysconf("SC_NPROCESSORS_ONLN")
    if "vendor_id" in cpu:
        assert found["Vendor string and code"].startswith(cpu["vendor_id"])
        assert found["Model string and code"].startswith(cpu["model name"])
        assert f" {cpu['cpu family']}/{cpu['model']}/{cpu['stepping']}," in found["CPUID"]
        assert (found["Running in a VM"] == "yes") == ("hypervisor" in cpu["flags"].split())


def test_hardware_avail_describes_a_known_machine():
    found = fields(tool("hardware_avail", HWLOC_SYNTHETIC=MACHINE))
    assert found["Sockets"] == found["Numa regions"] == found["SMT threads per core"] == "2"
    assert found["Cores per socket"] == "4"
    assert found["L1d Cache"].endswith(" 48KB/64B/768/0")
    assert found["Numa Node 1 Memory"] == "1024MB"
    assert found["Numa Node 1 Threads"] == "8 9 10 11 12 13 14 15"


def test_mem_info_describes_a_known_machine():
    text = tool("mem_info", HWLOC_SYNTHETIC=MACHINE)
    caches = re.findall(r"^(L\d \w+) Cache:\s+Total size: +(\d+) KB", text, re.MULTILINE)
    assert caches == [("L1 Instruction", "32"), ("L1 Data", "48"), ("L2 Unified", "1024")]


def test_component_avail():
    assert re.search(r"Active components:\s+Name: +perf_event ", tool("component_avail"))


def test_native_avail():
    assert re.search(rf"^\| {FAULTS} ", tool("native_avail"), re.MULTILINE)
    assert fields(tool("native_avail", "-e", FAULTS))["Event name"] == FAULTS


def test_command_line_counts():
    found = fields(tool("command_line", "perf::TASK-CLOCK", FAULTS).replace("\t", " "))
    assert int(found["perf::TASK-CLOCK"].removesuffix(" ns")) > 0 and int(found[FAULTS]) >= 0


def test_event_chooser():
    assert "perf::TASK-CLOCK" in tool("event_chooser", "NATIVE", FAULTS)


def test_decode():
    assert len(re.findall(r"^PAPI_\w+,", tool("decode"), re.MULTILINE)) == 108


def test_xml_event_info():
    events = ElementTree.fromstring(tool("xml_event_info")).iter("event")
    assert FAULTS in [event.get("name") for event in events]


def test_error_codes():
    assert len(re.findall(r"^Error code +-?\d+: \S", tool("error_codes"), re.MULTILINE)) == 28


def test_clockres():
    assert len(set(re.findall(r"^(PAPI_get_\w+): min", tool("clockres"), re.MULTILINE))) == 4
