"""Small CSV files, with times given as minutes since a Monday's midnight."""

from datetime import UTC, datetime, timedelta

START = datetime(2024, 1, 8, tzinfo=UTC)


def at(minutes):
    return START + timedelta(minutes=minutes)


def csv(header, rows):
    def cell(value):
        if isinstance(value, datetime):
            return f"{value:%Y-%m-%d %H:%M:%S}"
        return "" if value is None else str(value)

    return "\n".join([header, *(",".join(map(cell, row)) for row in rows)]).lstrip("\n") + "\n"


def usage(minutes, cpu=1, workload="a"):
    return csv("workload,time,cpu", ((workload, at(minute), cpu) for minute in minutes))
