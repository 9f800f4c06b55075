"""An agent that learns, from its outcomes alone, which of two ways repairs a build.

Run it with `python examples/learn_a_skill.py`. It uses a store in memory and downloads nothing.
"""

from itertools import cycle

from mnemeter import Memory

TASK = "repair the broken build"
APPROACHES = cycle([["rerun_job"], ["clear_cache", "rebuild"]])


def act(tools: list[str], attempt: int) -> str:
    """The world: the cache is stale, so a rerun passes only by luck, on the first few attempts."""
    return "success" if "clear_cache" in tools or attempt <= 3 else "failure"


def main() -> None:
    with Memory(":memory:", embedder="hashing") as memory:
        for attempt in range(1, 13):
            choice = memory.select(TASK, types=["competence"], threshold=0.85)
            if choice.needs_more:
                how, tools = "explores", next(APPROACHES)
            else:
                how, tools = "uses skill", [step["tool"] for step in choice.selected[0].payload["recipe"]]
            episode = memory.remember(
                f"Attempt {attempt} to {TASK}",
                type="episodic",
                payload={"tool_graph": [{"tool": tool} for tool in tools]},
            )
            outcome = act(tools, attempt)
            memory.record_outcome(episode.id, outcome)
            memory.consolidate()
            print(f"{attempt:>2}  {how:<10}  {', '.join(tools):<20}  {outcome}")

        print()
        for skill in memory.select(TASK).selected:
            counts = skill.payload["performance"]
            print(f"{skill.text}: {counts['success_count']} succeeded, {counts['failure_count']} failed")


if __name__ == "__main__":
    main()
