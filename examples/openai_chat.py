"""An agent with 200 tools on OpenAI's Chat Completions API, or any server that speaks it.

pip install openai, set OPENAI_API_KEY, then:
python openai_chat.py MODEL "Get me a taxi to the airport"
"""

import sys
from importlib.resources import files

from openai import OpenAI

from toolscout import Index, Session, load

model, request = sys.argv[1:]
demo = files("toolscout") / "data" / "demo"
index = Index(load(demo / "tools.json", examples=demo / "examples.jsonl"))
session = Session(index, wire="openai-chat", core=["get_time"])
client = OpenAI()


def execute(name, arguments):
    """A stand-in: run your real tool here."""
    print(f"{name}({arguments})")
    return {"status": "done"}


messages = [{"role": "user", "content": request}, *session.prefetch(request)]
while True:
    reply = client.chat.completions.create(model=model, tools=session.tools, messages=messages)
    messages.append(reply.choices[0].message)
    answers = session.respond(reply, execute)
    if not answers:
        break
    messages += answers
print(reply.choices[0].message.content)
