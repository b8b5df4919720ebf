/* PAPI_get_hardware_info: hwloc's view of the node in PAPI's terms. */
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "runtime/base/base.h"
#include "runtime/papi/include/papi.h"
#include "runtime/papi/info/machine.h"

static PAPI_hw_info_t hardware;

static const struct vendor {
    const char *id; /* hwloc's CPUVendor, or on Arm its CPUImplementer */
    const char *name;
    int code;
} vendors[] = {
    {"GenuineIntel", "GenuineIntel", PAPI_VENDOR_INTEL},
    {"AuthenticAMD", "AuthenticAMD", PAPI_VENDOR_AMD},
    {"0x41", "ARM_ARM", PAPI_VENDOR_ARM_ARM},
    {"0x42", "ARM_BROADCOM", PAPI_VENDOR_ARM_BROADCOM},
    {"0x43", "ARM_CAVIUM", PAPI_VENDOR_ARM_CAVIUM},
    {"0x46", "ARM_FUJITSU", PAPI_VENDOR_ARM_FUJITSU},
    {"0x48", "ARM_HISILICON", PAPI_VENDOR_ARM_HISILICON},
    {"0x50", "ARM_APM", PAPI_VENDOR_ARM_APM},
    {"0x51", "ARM_QUALCOMM", PAPI_VENDOR_ARM_QUALCOMM},
};

/* A fact about the first CPU under either of two names, or "". */
static const char *cpu_fact(hwloc_obj_t pu, const char *x86_name, const char *arm_name)
{
    for (hwloc_obj_t object = pu; object; object = object->parent) {
        const char *value = hwloc_obj_get_info_by_name(object, x86_name);
        if (value || (value = hwloc_obj_get_info_by_name(object, arm_name)))
            return value;
    }
    return "";
}

static int cpu_number(hwloc_obj_t pu, const char *x86_name, const char *arm_name)
{
    return (int)strtol(cpu_fact(pu, x86_name, arm_name), NULL, 0);
}

static void describe_cpu(hwloc_obj_t pu)
{
    const char *vendor = cpu_fact(pu, "CPUVendor", "CPUImplementer");
    for (size_t i = 0; i < RS_COUNT(vendors); i++) {
        if (strcmp(vendor, vendors[i].id) == 0) {
            hardware.vendor = vendors[i].code;
            vendor = vendors[i].name;
            break;
        }
    }
    snprintf(hardware.vendor_string, sizeof hardware.vendor_string, "%s", vendor);
    snprintf(hardware.model_string, sizeof hardware.model_string, "%s",
             cpu_fact(pu, "CPUModel", "CPUPart"));
    hardware.cpuid_family = cpu_number(pu, "CPUFamilyNumber", "CPUArchitecture");
    hardware.cpuid_model = cpu_number(pu, "CPUModelNumber", "CPUPart");
    hardware.cpuid_stepping = cpu_number(pu, "CPUStepping", "CPUVariant");
    hardware.model = hardware.cpuid_model;
    hardware.revision = (float)cpu_number(pu, "CPUStepping", "CPURevision");

    struct rs_frequency frequency = rs_machine_frequency();
    hardware.cpu_min_mhz = frequency.min_mhz;
    hardware.cpu_max_mhz = hardware.clock_mhz = frequency.max_mhz;
    hardware.mhz = (float)frequency.max_mhz;
}

static void count_cpus(hwloc_topology_t topology)
{
    int pus = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU);
    int cores = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE);
    int packages = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PACKAGE);
    if (cores <= 0)
        cores = pus;

    hardware.totalcpus = pus;
    hardware.sockets = RS_MAX(packages, 1);
    hardware.cores = cores / hardware.sockets;
    /* Rounded up: on a hybrid CPU only some cores have a second thread. */
    hardware.threads = (pus + cores - 1) / cores;
    hardware.nnodes = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE);
    hardware.ncpu = pus / hardware.nnodes;
}

static void add_cache(const struct hwloc_cache_attr_s *cache)
{
    static const int types[] = {
        [HWLOC_OBJ_CACHE_UNIFIED] = PAPI_MH_TYPE_UNIFIED,
        [HWLOC_OBJ_CACHE_DATA] = PAPI_MH_TYPE_DATA,
        [HWLOC_OBJ_CACHE_INSTRUCTION] = PAPI_MH_TYPE_INST,
    };
    PAPI_mh_info_t *hierarchy = &hardware.mem_hierarchy;
    if (cache->depth > PAPI_MAX_MEM_HIERARCHY_LEVELS)
        return;

    /* A CPU has at most two caches on a level, so there is always a free slot. */
    PAPI_mh_cache_info_t *slot = hierarchy->level[cache->depth - 1].cache;
    while (slot->type != PAPI_MH_TYPE_EMPTY)
        slot++;
    *slot = (PAPI_mh_cache_info_t){
        .type = types[cache->type],
        .size = (int)RS_MIN(cache->size, INT_MAX),
        .line_size = (int)cache->linesize,
        .num_lines = cache->linesize ? (int)(cache->size / cache->linesize) : 0,
        .associativity = cache->associativity < 0 ? SHRT_MAX : cache->associativity,
    };
    hierarchy->levels = RS_MAX(hierarchy->levels, (int)cache->depth);
}

/* Only x86 tells an unprivileged program that it runs under a hypervisor. */
static void describe_hypervisor(void)
{
#ifdef __x86_64__
    enum { HYPERVISOR_BIT = 31, HYPERVISOR_LEAF = 0x40000000 };
    unsigned eax, ebx, ecx, edx;
    __cpuid(1, eax, ebx, ecx, edx);
    hardware.virtualized = (int)(ecx >> HYPERVISOR_BIT);
    if (hardware.virtualized) {
        unsigned name[3];
        __cpuid(HYPERVISOR_LEAF, eax, name[0], name[1], name[2]);
        memcpy(hardware.virtual_vendor_string, name, sizeof name);
    }
#endif
}

static void describe_hardware(void)
{
    hwloc_topology_t topology = rs_machine_topology();
    hwloc_obj_t pu = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, 0);
    count_cpus(topology);
    describe_cpu(pu);
    describe_hypervisor();
    for (hwloc_obj_t object = pu; object; object = object->parent)
        if (hwloc_obj_type_is_cache(object->type))
            add_cache(&object->attr->cache);
}

const PAPI_hw_info_t *PAPI_get_hardware_info(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!rs_machine_topology())
        return NULL;
    pthread_once(&once, describe_hardware);
    return &hardware;
}
