"""The drawing, as Python makes it with no browser."""

import itertools
import random
import re
from xml.etree import ElementTree

import pytest

from airflow_provider_rentgen.errors import InputError
from airflow_provider_rentgen.lineage import export
from airflow_provider_rentgen.lineage.model import Edge, Graph, Node
from tests.support.explorer import MARKUP

SVG = "{http://www.w3.org/2000/svg}"


def graph_of(names, pairs=()):
    nodes = [Node(id=f"dataset:{number}", type="dataset", name=name) for number, name in enumerate(names)]
    edges = [Edge(source=f"dataset:{a}", target=f"dataset:{b}", kind="feeds") for a, b in pairs]
    start = [node.id for node in nodes[:1]]
    return Graph(start=start, grain="dataset", since=None, until=None, nodes=nodes, edges=edges, next_offset=None)


def boxes(picture):
    """Left, top, right and bottom, by node id."""
    found = {}
    for node in picture.iterfind(f".//{SVG}g[@class='node']"):
        x, y = map(float, re.findall(r"[-\d.]+", node.get("transform")))
        box = node.find(f".//{SVG}rect")
        found[node[0].get("data-id")] = (x, y, x + float(box.get("width")), y + float(box.get("height")))
    return found


def wires(picture):
    return picture.findall(f".//{SVG}g[@data-source]")


@pytest.mark.parametrize("seed", range(20))
def test_boxes_never_overlap_and_without_a_cycle_all_flows_to_the_right(seed):
    chance = random.Random(seed)
    size, has_cycles = chance.randint(2, 60), seed % 2
    pairs = {(chance.randrange(size), chance.randrange(size)) for _ in range(2 * size)}
    pairs = sorted(pair for pair in pairs if has_cycles or pair[0] < pair[1])
    graph = graph_of(["n" * chance.randint(1, 60) for _ in range(size)], pairs)

    picture = ElementTree.fromstring(export.as_svg(graph))

    placed = boxes(picture)
    assert len(placed) == size
    for a, b in itertools.combinations(placed.values(), 2):
        assert a[2] < b[0] or b[2] < a[0] or a[3] < b[1] or b[3] < a[1]
    assert all(0 <= x < right <= float(picture.get("width")) for x, _, right, _ in placed.values())
    assert all(0 <= y < bottom <= float(picture.get("height")) for _, y, _, bottom in placed.values())
    assert len(wires(picture)) == len(pairs)
    for wire in wires(picture):
        source, target = placed[wire.get("data-source")], placed[wire.get("data-target")]
        assert has_cycles or source[2] < target[0]
        tip_x, tip_y = map(float, re.findall(r"[-\d.]+", wire[-1].get("d"))[:2])
        assert tip_x in (target[0], target[2])
        assert target[1] < tip_y < target[3]


def test_a_chain_of_thousands_is_drawn():
    graph = graph_of(map(str, range(3000)), itertools.pairwise(range(3000)))
    assert len(boxes(ElementTree.fromstring(export.as_svg(graph)))) == 3000


@pytest.mark.parametrize(
    ("name", "shown"),
    [(MARKUP, MARKUP), ("売上 😀 ]]>", "売上 😀 ]]>"), ("bell\a", "bell\ufffd"), ("$& `${x}`", "$& `${x}`")],
)
def test_names_stay_text(name, shown):
    picture = ElementTree.fromstring(export.as_svg(graph_of([name])))
    assert picture.findtext(f"{SVG}title") == f"Lineage of {shown}"
    assert picture.find(f".//{SVG}g[@data-id]").get("aria-label") == shown
    assert "<img" not in export.as_html(graph_of([name]))


def test_a_picture_has_plain_colours():
    style = ElementTree.fromstring(export.as_svg(graph_of(["a"]))).findtext(f"{SVG}style")
    assert "fill: #" in style
    assert not re.search(r"var\(|undefined", style)


def test_an_empty_graph_is_a_picture_too():
    assert ElementTree.fromstring(export.as_svg(graph_of([]))).findtext(f"{SVG}title") == "Lineage"


def test_a_graph_past_the_limit_is_refused():
    with pytest.raises(InputError, match="10,001 nodes"):
        export.as_html(graph_of(["n"] * (export.MOST_NODES + 1)))
