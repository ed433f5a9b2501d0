from tests.support.docs import NEEDS_TORCH, run_page


def test_the_page_on_embeddings_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    names = run_page(NEEDS_TORCH, tmp_path, monkeypatch)
    assert names["index"].as_retriever(k=1).invoke("Book a taxi")[0].id == "taxi/book_taxi"
