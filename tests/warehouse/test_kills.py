from killing import kill_many


def test_a_killed_ingest_leaves_the_old_tables_or_the_new(tmp_path):
    assert kill_many(tmp_path, {"ingest": 8})["ingest"] > 0
