"""The words that the command's help offers."""

import functools
import re

from support.product import kernlap


@functools.cache
def help_of(*command):
    return kernlap(*command, "--help").stdout


def terms(text):
    """The first word of each entry that is no option, before the examples."""
    return re.findall(r"^  ([a-z]\w*) ", text.split("\nExample")[0], re.MULTILINE)


def commands():
    return terms(help_of())


def options(command):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", help_of(command).split("\nExample")[0]))


def views():
    return terms(help_of("report"))


def export_formats():
    return terms(help_of("export"))


def settings():
    return re.findall(r"^(\w+) = ", kernlap("record", "--list-settings").stdout, re.MULTILINE)
