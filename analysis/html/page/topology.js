// One node's packages, NUMA nodes and cores, with the threads that were last seen on each PU.

function drawTopology(section, { topology: { count, shapes, nodes } }) {
  if (!nodes.length) return section.append(note("There are too many threads on a node to show."));

  const BUSY_PERCENT = 10;
  const isIdle = (thread) => thread.busy >= 0 && thread.busy < BUSY_PERCENT;

  function chip(thread, alone) {
    const { rank, number, name, cpuset, cores, busy } = thread;
    const style = `span.thread.${cores > 1 ? "unbound" : ""}.${isIdle(thread) ? "idle" : ""}`;
    return withTip(el(style, alone ? `${rank}` : `${rank}.${number}`), () => [
      `Rank ${rank}, thread ${number} (${name})`,
      cpuset && `May run on PUs ${cpuset}`,
      busy >= 0 && `On a CPU ${busy}% of its time`,
    ]);
  }

  /** Nested maps from package to NUMA node to core to PU, which ends in a list of threads. */
  function arrange(node) {
    const places = new Map((shapes[node.shape] || []).map((place) => [place[3], place]));
    const packages = new Map();
    const child = (map, key, empty) => map.get(key) || map.set(key, empty).get(key);
    const threadsAt = (place) =>
      place.reduce((map, key, depth) => child(map, key, depth < 3 ? new Map() : []), packages);

    places.forEach(threadsAt);
    for (const row of node.threads) {
      const [, , , pu, rank, number, name, cpuset, cores, busy] = row;
      threadsAt(places.get(pu) || row.slice(0, 4)).push({
        rank,
        number,
        name,
        cpuset,
        cores,
        busy,
      });
    }
    return packages;
  }

  function boxes(node) {
    const alone = node.threads.length === node.ranks;
    const title = (word, key) => (key < 0 ? `${word} unknown` : `${word} ${key}`);
    const each = (children, make) => [...children].sort((a, b) => a[0] - b[0]).map(make);
    const core = ([key, pus]) => {
      const crowded = [...pus.values()].some(
        (threads) =>
          key >= 0 && threads.filter((thread) => thread.cores === 1 && !isIdle(thread)).length > 1,
      );
      return el(
        `.core.${crowded ? "crowded" : ""}`,
        el("small", title("Core", key)),
        each(pus, ([, threads]) =>
          el(
            ".pu",
            threads.map((thread) => chip(thread, alone)),
          ),
        ),
      );
    };
    const numa = ([key, cores]) =>
      el(".numa", note(title("NUMA node", key)), el(".cores", each(cores, core)));
    return each(arrange(node), ([key, numas]) =>
      el(".package", note(title("Package", key)), el(".numas", each(numas, numa))),
    );
  }

  const packages = el(".packages", boxes(nodes[0]));
  const names = nodes.map(
    ({ host, ranks, outside }) =>
      `${host}: ${plural(ranks, "rank")}, ${duration(outside)} outside MPI`,
  );
  const key = el(
    ".legend",
    el("span", el("span.thread", "rank.thread"), " bound to its core"),
    el("span", el("span.thread.unbound", "rank.thread"), " free to move, last seen here"),
    el(
      "span",
      `Faint: on a CPU under ${BUSY_PERCENT}% of the time. Red: bound threads share a PU.`,
    ),
  );
  section.append(
    el(
      ".controls",
      key,
      count > 1 && select("Node", names, (i) => packages.replaceChildren(...boxes(nodes[i]))),
    ),
    packages,
  );
  if (nodes.length < count)
    section.append(
      note(`The menu has the slowest ${whole(nodes.length)} of ${plural(count, "node")}.`),
    );
}
