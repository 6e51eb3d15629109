"""The report in real Chromium."""

import csv
import re
from unittest.mock import patch

import polars as pl
import pytest
from playwright.sync_api import expect

import slackwater
from slackwater.core.trace import TraceInfo
from slackwater.reports.data import ReportData
from slackwater.reports.page import PAGES, Explorer, Grid, Page, Summary
from slackwater.reports.render import render
from slackwater.warehouse.synthetic.readings import synthetic_fleet

PHONE = {"viewport": {"width": 390, "height": 800}, "color_scheme": "dark"}


def each_page(page):
    for link in page.locator("nav a").all():
        link.click()
        section = page.locator(f"section[data-page='{link.get_attribute('href')[1:]}']")
        section.wait_for()
        for fold in section.locator("summary").all():
            fold.click()
        expect(section.locator(".chart:not(.js-plotly-plot), .grid:empty")).to_have_count(0)
        yield section


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desk", "dark phone"])
def test_every_page_draws_its_charts_within_the_screen(demo, open_report, device):
    page = open_report(demo.report, **device)
    for section in each_page(page):
        is_empty = "to show here" in section.inner_text()
        assert is_empty == (section.get_attribute("data-page") == "track-record")
        assert section.locator("figure:not(:has(figcaption p))").count() == 0
        assert section.locator(".chart:not(:has(.xtitle))").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_first_screen_gives_the_answer_its_test_and_what_to_do(demo, open_report):
    page = open_report(demo.report, viewport={"width": 1280, "height": 800})
    plan = slackwater.sql("FROM plan_summaries", home=demo.home).row(0, named=True)
    answer = page.locator("h2.answer").inner_text()
    assert all(str(plan[count]) in answer for count in ("hosts", "hosts_by_request"))
    assert "Synthetic" in page.locator("h1").inner_text()
    assert f"Have {plan['hosts']} hosts" in page.locator(".actions").inner_text()
    outcome = "missed" if max(plan["overload"], plan["turned_away"]) > plan["risk"] else "held"
    assert f"Tested, and it {outcome}" in page.locator(".trust").inner_text()
    assert page.locator(".cards").evaluate("e => e.getBoundingClientRect().bottom < innerHeight")
    summary = page.locator("section[data-page='summary']").inner_text()
    assert not re.findall(r"backtest|pinball|loss|q\d\d|seeds|bounded|binds", summary)


def test_workloads_can_be_searched_sorted_opened_and_downloaded(demo, open_report):
    page = open_report(demo.report)
    page.click("nav a[href='#workloads']")
    section = page.locator("section[data-page='workloads']")
    section.get_by_role("searchbox").fill("office")
    section.get_by_role("button", name="Workload", exact=True).click()
    names = section.locator("tbody td:first-child").all_inner_texts()
    assert names == sorted(names) and {name[:6] for name in names} == {"office"}

    section.get_by_role("button", name=names[1]).click()
    assert "and 7 days" in section.locator(".opened").inner_text()
    drawn = section.locator(".opened .js-plotly-plot").first.evaluate("chart => chart.data")
    peak = slackwater.sql(
        "SELECT max(cpu) FROM readings WHERE workload = ?", names[1:2], home=demo.home
    )
    assert max(filter(None, drawn[0]["y"])) == pytest.approx(peak.item(), rel=0.01)
    assert "Forecast ceiling" in [trace["name"] for trace in drawn]

    with page.expect_download() as download:
        section.get_by_role("button", name="Download CSV").click()
    with open(download.value.path()) as file:
        assert [row["Workload"] for row in csv.DictReader(file)] == names


def test_print_has_every_page_in_dark_ink_even_from_a_dark_screen(demo, open_report):
    page = open_report(demo.report, color_scheme="dark")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    ink = page.evaluate("getComputedStyle(document.body).color")
    assert page.locator(".xtitle").first.evaluate("title => title.style.fill") == ink
    assert page.locator("section:visible").count() == page.locator("nav a").count()
    assert page.locator(".chart:not(.js-plotly-plot), details:not([open])").count() == 0
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.locator("details[open]").count() == 0


def test_names_stay_text_and_empty_pages_name_their_input(home_of, open_report):
    markup = "=cmd()</script><img src=x onerror=alert(1)><b>x</b><a href='#x'>{{7*7}}"
    readings = synthetic_fleet(workloads=8, days=6).readings
    readings = readings.with_columns((markup + pl.col("workload", "tenant")).name.keep())
    cells = pl.DataFrame({"workload": [f"{markup}1", f"{markup}2"]})
    cells = cells.join(cells.select(setting="workload"), how="cross")
    home = home_of(readings, cells.with_columns(axis=pl.lit("interference"), value=1.5))
    quick = {"forecast": {"candidates": ["by-hour"], "total_candidates": []}}
    page = open_report(slackwater.report(home=home, settings=quick))
    for section in each_page(page):
        name, text = section.get_attribute("data-page"), section.inner_text()
        if name == "arrivals":
            assert "ingest" in text
        elif name == "workloads":
            assert markup in text
            with page.expect_download() as download:
                section.get_by_role("button", name="Download CSV").click()
            with open(download.value.path()) as file:
                assert next(csv.DictReader(file))["Workload"].startswith(f"'{markup}")
        elif name == "performance":
            assert f"{markup}1" in section.locator(".ytick").all_text_contents()
            cell = section.locator(".nsewdrag").first
            cell.scroll_into_view_if_needed()
            cell.hover(position={"x": 5, "y": 5}, force=True)
            expect(section.locator(".hovertext")).to_contain_text(markup)
    assert page.locator("main img, main b, main a[href='#x'], main svg a").count() == 0


def test_downloads_are_whole_and_any_workload_can_be_found_and_linked_to(open_report, tmp_path):
    names = [f"vm {number}/1" for number in range(6000)]
    grid = Grid("Workloads", pl.DataFrame({"Workload": [f"x-{names[7]}", *names]}))
    page = Page("Workloads", 1, lambda _: [Explorer(grid, [], [], "")], lambda _: Summary("All."))
    with patch.object(type(PAGES), "all", return_value={"workloads": page}):
        html, _ = render(ReportData("t", TraceInfo(), None, None, None))
    (tmp_path / "report.html").write_text(html)
    shown = open_report(tmp_path / "report.html")
    shown.click("nav a[href='#workloads']")
    with shown.expect_download() as download:
        shown.get_by_role("button", name="Download CSV").click()
    assert len(pl.read_csv(download.value.path())) == 6001
    shown.get_by_role("searchbox").fill("vm 7/1 ")
    assert shown.locator("tbody td").all_inner_texts() == ["vm 7/1", "x-vm 7/1"]
    shown.get_by_role("searchbox").fill("5999")
    shown.reload()
    expect(shown.locator(".opened h3")).to_have_text("vm 5999/1")
