import grimp
import networkx as nx


def test_modules_have_no_import_cycle():
    """Imports inside functions count too. `make lint` checks the layers between the packages."""
    modules = grimp.build_graph("zamler", exclude_type_checking_imports=True, cache_dir=None)
    graph = nx.DiGraph({module: modules.find_modules_directly_imported_by(module) for module in modules.modules})
    assert len(graph) > 300
    assert [cycle for cycle in nx.strongly_connected_components(graph) if len(cycle) > 1] == []
