import generate_tables


def test_embedded_tables_are_what_the_pinned_judges_say():
    for path, content in generate_tables.tables().items():
        is_current = path.read_text() == content
        assert is_current, f"{path.name} is stale: run tools/python tools/generate_tables.py"
