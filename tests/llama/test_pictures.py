"""A real server whose model takes no pictures."""

from tests.support.pictures import plain


async def test_a_refused_picture_is_named_and_the_server_takes_the_request_without_it(llama, bot, slack):
    await llama.start(reply_tokens=8)
    await bot.start(bot.changes | {"skills": {"enabled": False}})

    answer = await slack.answer(await slack.mention("Say hello.", files={"graph.png": plain()}), timeout=200)

    first, last = llama.exchanges[0], llama.exchanges[-1]
    assert first.status >= 400 and "image_url" in str(first.request)
    assert last.status == 200 and "image_url" not in str(last.request)
    assert "Not read: graph.png" in answer.text  # so small a model may have no usable answer
