"""Two processes take turns in one conversation, and pick up an update without a restart.

They share an index folder and a SQLite checkpointer, which suits one machine. Across machines:

- Pass `client=chromadb.HttpClient(host, port)` to `from_tools` and `load`. `index_path` is then
  only a name on that Chroma server.
- Use `PostgresSaver.from_conn_string(url)`, of `langgraph-checkpoint-postgres`, in place of
  `SqliteSaver`, and call its `setup()` once.
"""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from demo import company
from demo.script import CONVERSATION, ScriptedModel
from langchain.agents import create_agent
from langgraph.checkpoint.sqlite import SqliteSaver

from langchain_octopus import OctopusIndex, OctopusMiddleware


@cache
def worker_index(folder: Path) -> OctopusIndex:
    """Loaded once in each worker. Each new user message looks for an update to the index."""
    return OctopusIndex.load(folder / "index", executor=company.executor())


def serve(folder: Path, request: str) -> str:
    index, thread = worker_index(folder), {"configurable": {"thread_id": "42"}}
    with SqliteSaver.from_conn_string(str(folder / "threads.sqlite")) as saver:
        middleware = [OctopusMiddleware(index)]
        agent = create_agent(ScriptedModel(), middleware=middleware, checkpointer=saver)
        *_, event = agent.stream({"messages": [("user", request)]}, thread, stream_mode="custom")
        answer = agent.get_state(thread).values["messages"][-1].text
    bound = f"{len(event['bound'])} of {len(index.capabilities)} tools"
    return f"turn {event['turn']}, {bound}, {len(event['added'])} new: {answer}"


def main() -> None:
    spawn = multiprocessing.get_context("spawn")  # Chroma and ONNX Runtime start threads
    with (
        TemporaryDirectory() as temporary,
        ProcessPoolExecutor(1, spawn) as a,
        ProcessPoolExecutor(1, spawn) as b,
    ):
        folder = Path(temporary)

        def publish(*servers: str) -> None:
            with OctopusIndex.from_tools(company.records(*servers), folder / "index") as index:
                print(f"Updater: embedded {index.report.embedded_count} tools")

        first, second, third, fourth = (turn.request for turn in CONVERSATION[:4])
        publish("mail", "billing")
        print("Worker A:", a.submit(serve, folder, first).result())
        print("Worker B:", b.submit(serve, folder, second).result())
        print("Worker A:", a.submit(serve, folder, third).result())
        publish("mail", "billing", "hr", "travel")
        print("Worker B:", b.submit(serve, folder, fourth).result())


if __name__ == "__main__":
    main()
