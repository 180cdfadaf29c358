import click

from toolscout.cli.options import Backend, backend_options, ranking_option, text
from toolscout.cli.output import one_line


@click.command("demo")
@click.argument("request", type=text, required=False)
@ranking_option
@backend_options
def command(request: str | None, ranking: str, backend: Backend) -> None:
    """Play a conversation over 200 everyday tools, or try your own request.

    \b
    toolscout demo
    toolscout demo "내일 아침에 깨워줘"
    """
    from toolscout.quality import demo

    if request is not None and not request.strip():
        raise click.BadParameter("it is empty; say what you want done.", param_hint="REQUEST")
    with backend.index(demo.demo_catalog(), ranking, use_learned=False) as index:
        whole = demo.whole_catalog_tokens(index)
        click.echo(
            f"{len(index.catalog)} model-written tools, about {whole:,} tokens of definitions.\n"
            "Search and the session are real; the model's side is scripted, and no tool acts."
        )
        # The first request also pays for loading, which would pass for search time.
        index.select("준비 ready")
        for turn in demo.play(index, [{"say": request, "calls": {}}] if request else demo.script()):
            click.secho(f"\n> {one_line(turn.said, 200)}", bold=True)
            found = ", ".join(turn.found) or "no tool needed"
            click.echo(f"  found   {click.style(found, fg='green')} ({turn.seconds * 1000:.1f} ms)")
            for call in turn.ran:
                click.echo(f"  ran     {call}")
            saved = 1 - turn.tokens / whole
            click.echo(f"  tokens  {turn.tokens:,} sent so far, not {whole:,} ({saved:.0%} fewer)")
    if request is None:
        click.echo('\nTry your own: toolscout demo "wake me at seven"')
