"""The report in real Chromium."""

import csv

import polars as pl
import pytest

import slackwater
from slackwater.warehouse.synthetic.readings import synthetic_fleet

PHONE = {"viewport": {"width": 390, "height": 800}, "color_scheme": "dark"}


def each_page(page):
    for link in page.locator("nav a").all():
        link.click()
        section = page.locator(f"section[data-page='{link.get_attribute('href')[1:]}']")
        section.wait_for()
        yield section


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desk", "dark phone"])
def test_every_page_draws_its_charts_within_the_screen(demo, open_report, device):
    page = open_report(demo.report, **device)
    for section in each_page(page):
        assert "to show here" not in section.inner_text()
        assert section.locator(".chart.js-plotly-plot").count() == section.locator(".chart").count()
        assert section.locator("figure:has(.chart):not(:has(figcaption p))").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_first_screen_gives_the_answer(demo, open_report):
    page = open_report(demo.report)
    plan = slackwater.sql("SELECT hosts, hosts_by_request FROM plan_summaries", home=demo.home)
    answer = page.locator("h2.answer").inner_text()
    assert all(str(count) in answer for count in plan.row(0))
    assert "Synthetic" in page.locator("h1").inner_text()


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
    assert "Forecast q95" in [trace["name"] for trace in drawn]

    with page.expect_download() as download:
        section.get_by_role("button", name="Download CSV").click()
    with open(download.value.path()) as file:
        assert [row["Workload"] for row in csv.DictReader(file)] == names


def test_print_has_every_page(demo, open_report):
    page = open_report(demo.report)
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("section:visible").count() == page.locator("nav a").count()
    assert page.locator(".chart:not(.js-plotly-plot)").count() == 0


def test_names_stay_text_and_empty_pages_name_their_input(home_of, open_report):
    markup = "</script><img src=x onerror=alert(1)><a href='#x'>{{7*7}}"
    readings = synthetic_fleet(workloads=8, days=6).readings
    home = home_of(readings.with_columns((markup + pl.col("workload", "tenant")).name.keep()))
    quick = {"forecast": {"candidates": ["by-hour"], "total_candidates": []}}
    page = open_report(slackwater.report(home=home, settings=quick))
    texts = {
        section.get_attribute("data-page"): section.inner_text() for section in each_page(page)
    }
    assert markup in texts["workloads"] and "measurements" in texts["performance"]
    assert page.locator("main img, main a[href='#x'], main svg a").count() == 0
