"""Brings a bot back from a backup, with the real commands."""

import shutil


async def back_up(bot):
    await bot.cli("backup", archive := bot.folder / "backup.tar.gz")
    return archive


async def restore(bot, archive, *options, database_url=None):
    """Stops the bot, and restores into an empty folder and this empty database. Gives what the command said."""
    await bot.stop()
    shutil.rmtree(bot.data)
    bot.database_url = database_url
    bot.configure()
    return (await bot.cli("restore", archive, *options)).stdout
