from command_line import mistake, succeed

from crosstopic.inference import load


def test_related_topics_are_listed_and_merged(here):
    first = succeed("related run --pairs 2 --json").json()[0]
    assert succeed("related run --by correlation").out.split()[:2] == ["topic", "other"]
    succeed("related run --out pairs.csv")
    succeed("related run --out pairs.json")
    command = f"merge run both={first['other']},{first['topic']} --out"
    assert succeed(f"{command} merged --json").json()["num_topics"] == 9
    assert load("merged").topic_names[first["topic"]] == "both"
    assert "add --overwrite" in mistake(f"{command} merged")
    assert "run" in mistake(f"{command} run --overwrite")
    assert load("run").num_topics == 10
    assert "the same name" in mistake("merge run a=0,1 a=2,3 --out other")
    assert "NAME=TOPICS" in mistake("merge run 0,1 --out other")
    assert "merged from" in mistake("fit --resume --out merged --sweeps 100")
