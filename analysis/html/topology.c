/* Where the application's threads ran, for as many nodes as fit, the slowest first. */
#include "analysis/read/topology.h"
#include "analysis/html/views.h"

enum { MOST_NODES = 64, MOST_THREADS = 8192, MOST_SHAPES = 8, CPUSET_BYTES = 48 };

struct node {
    int32_t number, ranks;
    double outside_ns; /* the mean over its ranks */
};

static int slowest_first(const void *left, const void *right)
{
    const struct node *a = left, *b = right;

    return a->outside_ns != b->outside_ns ? RS_ORDER(b->outside_ns, a->outside_ns)
                                          : RS_ORDER(a->number, b->number);
}

static struct node *sort_nodes(const struct rs_file *profile)
{
    struct node *nodes = RS_NEW(struct node, profile->nodes.count);

    for (size_t i = 0; i < profile->nodes.count; i++)
        nodes[i].number = i;
    RS_EACH(rank, profile->ranks) {
        struct node *node = &nodes[rank->node];
        node->outside_ns += (rank->wall_ns - rank->mpi_ns - node->outside_ns) / ++node->ranks;
    }
    qsort(nodes, profile->nodes.count, sizeof *nodes, slowest_first);
    return nodes;
}

/* The logical index of the first object of a type that holds a PU, or -1. */
static int holder(hwloc_topology_t topology, hwloc_obj_type_t type, hwloc_obj_t pu)
{
    hwloc_obj_t object =
        hwloc_get_next_obj_covering_cpuset_by_type(topology, pu->cpuset, type, NULL);
    return object ? (int)object->logical_index : -1;
}

/* [package, NUMA node, core, PU] for each PU; none if hwloc cannot read the XML. */
static json_t *shape_of(const struct rs_file *profile, int32_t row)
{
    json_t *pus = json_array();
    hwloc_topology_t topology = rs_file_topology(profile, row);

    if (!topology)
        return pus;
    for (hwloc_obj_t pu = NULL; (pu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, pu));)
        rs_json_append(pus, RS_JSON("[iiii]", holder(topology, HWLOC_OBJ_PACKAGE, pu),
                                    holder(topology, HWLOC_OBJ_NUMANODE, pu),
                                    holder(topology, HWLOC_OBJ_CORE, pu), (int)pu->os_index));
    hwloc_topology_destroy(topology);
    return pus;
}

static void add_shape(json_t *shapes, const struct rs_file *profile, int32_t topology)
{
    char *key = rs_format("%d", topology);

    if (topology >= 0 && !json_object_get(shapes, key) && json_object_size(shapes) < MOST_SHAPES)
        rs_json_set(shapes, key, shape_of(profile, topology));
    free(key);
}

/* [package, NUMA node, core, PU, rank, thread, name, cpuset, cores, percent on a CPU or -1] */
static json_t *threads_on(const struct rs_file *profile, int32_t node)
{
    json_t *threads = json_array();

    RS_EACH(row, profile->threads) {
        if (row->role != RS_ROLE_APPLICATION || rs_file_rank(profile, row->rank)->node != node)
            continue;
        double busy =
            row->cpu_ns < 0 || row->wall_ns <= 0 ? -1 : 100.0 * row->cpu_ns / row->wall_ns;
        rs_json_append(threads, RS_JSON("[iiii iisoi i]", row->package, row->numa, row->core,
                                        row->pu, row->rank, row->thread, row->name,
                                        rs_json_clipped(row->cpuset, CPUSET_BYTES), row->cores,
                                        busy < 0 ? -1 : (int)RS_MIN(busy + 0.5, 100)));
    }
    return threads;
}

/* {count, shapes, nodes}. `shapes` are keyed by the `shape` of a node, where there is one. */
json_t *rs_topology_view(const struct rs_file *profile)
{
    struct node *sorted = sort_nodes(profile);
    json_t *shapes = json_object(), *nodes = json_array();
    size_t shown_threads = 0;

    for (size_t i = 0; i < RS_MIN(profile->nodes.count, MOST_NODES); i++) {
        const struct rs_node_row *row = &profile->nodes.items[sorted[i].number];
        json_t *threads = threads_on(profile, sorted[i].number);
        shown_threads += json_array_size(threads);
        if (shown_threads > MOST_THREADS) {
            json_decref(threads);
            break;
        }
        add_shape(shapes, profile, row->topology);
        rs_json_append(nodes, RS_JSON("{ss si si sf so}", "host", row->host, "shape", row->topology,
                                      "ranks", sorted[i].ranks, "outside", sorted[i].outside_ns,
                                      "threads", threads));
    }
    free(sorted);
    return RS_JSON("{sI so so}", "count", (json_int_t)profile->nodes.count, "shapes", shapes,
                   "nodes", nodes);
}
