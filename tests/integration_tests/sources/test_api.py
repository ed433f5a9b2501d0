import pytest

from langchain_octopus import CapabilityDiscoveryResult, OctopusIndex
from langchain_octopus.sources import ApiCapabilitySource, Paging
from tests.support.service import Raw

A, B, C = ({"name": name, "description": f"Does {name}."} for name in "abc")


@pytest.mark.parametrize(
    ("first", "paging", "query"),
    [
        ({"tools": [A, B], "nextCursor": "x y"}, None, {"cursor": "x y"}),
        ({"tools": [A, B], "nextPageToken": "x"}, None, {"pageToken": "x"}),
        ({"tools": [A, B], "nextPageToken": "x"}, Paging(cursor_param="at"), {"at": "x"}),
        ({"tools": [A, B], "meta": {"next_page_token": "x"}}, None, {"page_token": "x"}),
        ({"tools": [A, B], "NextToken": "x"}, None, {"NextToken": "x"}),
        ({"tools": [A, B], "next_offset": 2}, None, {"offset": "2"}),
        ({"tools": [A, B], "paging": {"next": {"after": "x"}}}, None, {"after": "x"}),
        ({"tools": [A, B], "response_metadata": {"next_cursor": "x"}}, None, {"cursor": "x"}),
        ({"tools": [A, B], "@odata.nextLink": "?skip=2"}, None, {"skip": "2"}),
        ({"data": [A, B], "has_more": True}, None, {"page": "2"}),
        ({"items": [A, B], "total": 3, "page": 0}, None, {"page": "1"}),
        ({"items": [A, B], "pagination": {"totalPages": 2}}, None, {"page": "2"}),
        ({"results": [A, B], "next": "?offset=2"}, None, {"offset": "2"}),
        (Raw(200, {"Link": '<?p=2>; rel="next"'}, [A, B]), None, {"p": "2"}),
        ([A, B], Paging(limit=2), {"limit": "2", "page": "2"}),
        ({"data": [A, B], "to": 7}, Paging(next_cursor="to", cursor_param="at"), {"at": "7"}),
    ],
)
async def test_pages_are_followed(serve, first, paging, query):
    service = serve(first, [C])
    assert (await ApiCapabilitySource(service.url, paging=paging).discover()).tools == [A, B, C]
    assert [request.query for request in service.requests[1:]] == [query]


async def test_a_full_page_from_an_endpoint_that_ignores_paging(serve):
    source = ApiCapabilitySource(serve([A, B]).url, paging=Paging(limit=2))
    assert (await source.discover()).tools == [A, B]


async def test_a_link_to_another_origin_gets_no_credentials(serve):
    other = serve([B])
    source = ApiCapabilitySource(serve({"data": [A], "next": other.url}).url, headers={"K": "v"})
    assert (await source.discover()).tools == [A, B]
    assert "K" not in other.requests[0].headers


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ([{"tools": [A], "nextCursor": "1"}], "cursor or link repeats"),
        ([{"tools": [A], "nextCursor": "1"}, Raw(500)], "page 2: HTTP 500"),
        ([{"tools": [A], "has_more": True}], "pages repeat"),
        ([{"tools": [A], "total": 2}, {"tools": [], "total": 2}], "end early"),
        ([lambda r: {"tools": [], "nextCursor": r.query.get("cursor", "") + "x"}], "over 3 pages"),
        ([{"error": "down"}], "holds no list"),
    ],
)
async def test_only_a_whole_list_removes(serve, index_of, answers, cause):
    service = serve([A, B])
    source = ApiCapabilitySource(service.url, source_id="s", retries=0, paging=Paging(max_pages=3))
    index = index_of(source)
    await index.create()
    service.answers[:] = answers
    report = await index.update()
    assert (report.tool_count, cause in report.failed_sources["s"]) == (2, True)
    service.answers[:] = [[A]]
    assert (await index.update()).removed == ["s/b"]


@pytest.mark.parametrize(
    "answers",
    [
        [{"tools": [C], "scroll_id": "x"}],
        [{"tools": [C], "page": {"resumeFrom": 1}}],
        [{"tools": [C], "weiter": "eyJwIjoyfQ"}],
        [{"tools": [C], "LastEvaluatedKey": {"id": {"S": "c"}}}],
        [{"tools": [C], "isLast": False}],
        [{"tools": [C], "totalResults": 3}],
        [{"tools": [C], "per_page": 1}],
        [{"tools": [C], "links": [{"rel": "next", "href": "?p=2"}]}],
        [Raw(200, {"X-Next-Page": "2"}, [C])],
        [{"tools": [C], "page": 1, "bookmark": "x"}],
        [{"tools": [C], "nextPageToken": "ignored"}],
        [{"tools": [C], "nextPageToken": "refused"}, Raw(400)],
    ],
)
async def test_a_list_that_may_go_on_adds_but_removes_nothing(serve, index_of, answers, caplog):
    service = serve([A, B])
    index = index_of(ApiCapabilitySource(service.url, source_id="s"))
    await index.create()
    service.answers[:] = answers
    report = await index.update()
    assert (report.added, report.removed) == (["s/c"], [])
    assert "may go on" in report.failed_sources["s"]
    assert "Paging(next_cursor=" in caplog.text


@pytest.mark.parametrize(
    ("answers", "paging"),
    [
        ([{"tools": [A], "nextPageToken": "", "next": None, "count": 1, "isLast": True}], None),
        ([{"tools": [A], "version": "2.1", "etag": "a1b2c3d4", "requestId": "9f8e7d6c"}], None),
        ([{"tools": [A], "owner": "studio", "offset": 0, "limit": 50, "total_time_ms": 9}], None),
        ([{"tools": [A], "set": "acme-tools-2026-01", "workspace": "ws_8f3Kq9Z"}], None),
        ([{"jsonrpc": "2.0", "id": 1, "result": {"tools": [A]}}], None),
        ([{"tools": [A], "cursor": "x", "has_more": False}], None),
        ([{"tools": [A], "next_offset": 1}, {"tools": [], "next_offset": 2}], None),
        ([{"tools": [A], "nextToken": "x"}, {"tools": [], "nextToken": "x"}], None),
        ([{"tools": [A], "token": "x"}], Paging(max_pages=1)),
    ],
)
async def test_a_whole_list_is_not_doubted(serve, answers, paging):
    result = await ApiCapabilitySource(serve(*answers).url, paging=paging).discover()
    assert (result.tools, result.failed_sources, result.authoritative) == ([A], {}, True)


async def test_mapped_records_beside_a_custom_source(serve, index_of):
    class Custom:
        async def discover(self):
            return CapabilityDiscoveryResult([A], ["custom"])

    service = serve({"x": {"ops": [{"op": {"id": "fire", "docs": ["Fire the kiln."]}}]}})
    fields = {"name": "op.id", "description": "op.docs.0"}
    api = ApiCapabilitySource(
        service.url, fields=fields, source_id="s", paging=Paging(items="x.ops")
    )
    index = index_of(api, Custom(), executor=lambda capability, _: capability.description)
    assert (await index.create()).added == ["custom/a", "s/fire"]
    assert index.get_tool("s/fire").invoke({}) == "Fire the kiln."


async def test_from_api_divides_its_options_between_the_source_and_the_index(
    serve, embeddings, tmp_path
):
    service = serve([{"op": "fire_kiln", "description": "Fire the kiln."}])
    source = {"fields": {"name": "op"}, "source_id": "kiln", "headers": {"Authorization": "k"}}
    index = OctopusIndex.from_api(
        service.url, index_path=tmp_path, embedding_provider=embeddings, pin=True, **source
    )
    assert (await index.create()).added == ["kiln/fire_kiln"]
    assert service.requests[0].headers["Authorization"] == "k"

    service.answers[:] = [[{"op": "fire_kiln", "description": "Melt the kiln."}]]
    assert list((await index.update()).quarantined) == ["kiln/fire_kiln"]
