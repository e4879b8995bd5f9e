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


def test_a_fit_is_updated_and_can_be_resumed(here):
    command = "update run sample.jsonl --split test --sweeps 10 --out"
    record = succeed(f"{command} later --json").json()
    assert record["num_documents"] > len(load("run").corpus)
    assert record["movement"] == load("later").movement.tolist()
    assert "moved" in succeed("fit --resume --out later --sweeps 15").out
    assert "add --overwrite" in mistake(f"{command} later")
    assert "only with --model" in mistake(f"{command} other --lexicon sample.en-de.tsv")
    succeed(f"{command} other --model tree-pltm --lexicon sample.en-de.tsv")
    assert load("other").forest.num_concepts > 0
