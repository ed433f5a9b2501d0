"""Short ways to write a logged run."""


def user(text):
    return [{"role": "user", "content": text}]


def calls(*keys, text="", result="ok"):
    """An assistant message, and a result for each of its calls."""
    names = [key if isinstance(key, str) else key["name"] for key in keys]
    results = [{"role": "tool", "call": name, "content": result} for name in names]
    return [{"role": "assistant", "content": text, "calls": list(keys)}, *results]


def logged(*parts, **fields):
    return {"id": "1", "messages": [message for part in parts for message in part], **fields}
