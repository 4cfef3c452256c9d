"""Reading a map's report in the browser."""

from agent3d_ros.report.map_report import render_report


def show(page, built, folder):
    (folder / "report.html").write_text(render_report(built), encoding="utf-8")
    page.goto((folder / "report.html").as_uri())


def drawn(page):
    return page.evaluate("new Promise(done => requestAnimationFrame(() => done(scene.toDataURL())))")


def pixels_of(page, color):
    """How many of the 3D view's pixels have that colour."""
    drawn(page)
    count = """rgb => {
        const all = context.getImageData(0, 0, scene.width, scene.height).data;
        return all.filter((_, i) => i % 4 === 0 && rgb.every((value, c) => all[i + c] === value)).length;
    }"""
    return page.evaluate(count, list(color))


def objects_drawn(page):
    """For each object's id, how many of the 3D view's pixels show it."""
    drawn(page)
    count = "pointAt.reduce((found, i) => (found[instance[i] ?? -1] = (found[instance[i] ?? -1] ?? 0) + 1, found), {})"
    return {int(number): pixels for number, pixels in page.evaluate(count).items()}


def listed(page):
    return set(page.locator("#objects tbody tr:visible").evaluate_all("rows => rows.map(row => +row.dataset.id)"))


def heights_drawn(page):
    """Of the points that the 3D view shows."""
    drawn(page)
    return page.evaluate("[...new Set(pointAt)].filter(i => i >= 0).map(i => points[3 * i + 2])")
