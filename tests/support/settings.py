from heedful.bot import settings_file, trust


def load(path):
    return settings_file.parse(trust.read(path))
