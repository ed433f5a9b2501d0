from langchain_octopus import OctopusIndex
from tests.support import databases
from tests.support.hints import HintWriter
from tests.unit_tests.index.test_hints import HINTS, TOOLS, assert_embedded, in_force


async def test_workers_see_hints_that_are_stored_on_a_server(chroma_server, embeddings):
    client = databases.chroma_client(chroma_server.port)
    options = {"client": client, "embedding_provider": embeddings}
    worker = OctopusIndex.from_tools(TOOLS, "hinted", **options)

    writer = OctopusIndex.load("hinted", hints=HINTS, **options)
    assert_embedded(worker, embeddings)

    await writer.enrich(HintWriter())
    assert in_force(worker)["mail/read"].examples == ("help me with mail/read",)
