import httpx
from playwright.sync_api import expect

from tests.browser.driver import click_navigation_link, list_errors, visit_page, wait_until_idle


def test_server_rejects_other_hosts_and_origins(server):
    with httpx.Client(base_url=server.url, trust_env=False) as client:
        assert "default-src 'self'" in client.get("/").headers["content-security-policy"]
        assert client.get("/", headers={"Host": "other.example"}).status_code == 403
        upgrade = {
            "Connection": "upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": "MDEyMzQ1Njc4OWFiY2RlZg==",
        }
        for origin, status in (("http://other.example", 403), (server.url, 101)):
            with client.stream("GET", "/_stcore/stream", headers=upgrade | {"Origin": origin}) as answer:
                assert answer.status_code == status
    assert server.read_external_traffic() == []


def test_back_undoes_one_action_at_a_time(page, demo):
    visit_page(page, "/")
    expect(page.get_by_text("The demo is ready")).to_be_visible()
    click_navigation_link(page, "Results")
    assert f"/results?run={demo.id}" in page.url
    page.get_by_test_id("stDataFrame").first.hover()
    expect(page.locator("[aria-label^='Download as CSV']").first).to_be_attached()
    assert page.get_by_role("button", name="Download as CSV").count() == 0

    page.get_by_role("radio", name="Performance").click()
    page.get_by_role("radio", name="Threshold").click()
    matrix = page.get_by_role("figure", name="Confusion matrix")
    expect(matrix).to_be_visible()
    page.reload()
    expect(matrix).to_be_visible()
    page.go_back()
    expect(matrix).to_be_hidden()
    for _ in range(2):  # the Performance tab, and the Results page
        wait_until_idle(page)
        page.go_back()
    expect(page.get_by_text("The demo is ready")).to_be_visible()
    assert list_errors(page) == []
