package report_test

import (
	"fmt"
	"strings"
	"testing"

	"epicloop/epicstate"
	"epicloop/internal/report/page"
	"epicloop/roles"
)

// tangled returns an epic with long ids, whose dependencies skip columns and cross phases.
func tangled(t *testing.T, tasks int) []byte {
	var plan strings.Builder
	for i := 1; i <= tasks; i++ {
		if i%30 == 1 {
			fmt.Fprintf(&plan, "### Phase %d: Part\n", i/30+1)
		}
		fmt.Fprintf(&plan, "- [ ] US-%03d · Story\n", i)
		if i > 4 {
			fmt.Fprintf(&plan, "  - Depends: US-%03d, US-%03d\n", i-2, 1+i*7%(i-3))
		}
	}
	f := newFixture(t, plan.String())
	f.open(roles.Options{})
	return pageOf(f.view())
}

func TestPageInChromium(t *testing.T) {
	tab := startChromium(t)
	usual := pageOf(worked(t, 120, hostile).view())
	run := func(name string, test func(b *browser)) {
		t.Run(name, func(t *testing.T) {
			tab.T = t
			test(tab)
		})
	}
	run("the page's own script runs, and no other", func(b *browser) {
		b.open(usual, "#task-T7", 1000, 700)
		b.await(`byId("task-T7").open && byId("phase-phase-1").open && !byId("task-T8").open && Math.abs(topOf(byId("task-T7")) - 64) < 2`)
		b.await(`document.title != "run" && document.images.length == 0 && document.scripts.length == 1`)
	})
	run("Back returns from a link", func(b *browser) {
		b.open(usual, "#task-T7", 1000, 700)
		for _, link := range []string{`.wide [data-task="T55"]`, `#cost a[href="#task-T2"]`} {
			b.eval(fmt.Sprintf(`link = document.querySelector(%q); link.scrollIntoView({block: "center"}); was = topOf(link); link.dispatchEvent(new MouseEvent("click", {bubbles: true}))`, link))
			b.await(`target = byId(link.getAttribute("href").slice(1)); target.open && Math.abs(topOf(target) - 64) < 2`)
			b.eval(`history.back()`)
			b.await(`Math.abs(topOf(link) - was) < 2 && document.activeElement == link`)
		}
		b.eval(`scrollBy(0, -900); was = scrollY; document.querySelector('nav [href="#plan"]').click()`)
		b.await(`Math.abs(topOf(byId("plan")) - 64) < 2`)
		b.eval(`history.back()`)
		b.await(`Math.abs(scrollY - was) < 2`)
	})
	run("the keyboard works the timeline", func(b *browser) {
		b.open(usual, "#timeline", 1000, 700)
		b.press("Tab", 9, 0)
		b.await(`document.activeElement.id == "bar-0"`)
		b.press("ArrowRight", 39, 0)
		b.await(`document.activeElement.id == "bar-1" && byId("readout").textContent.includes("passed")`)
		b.press("Tab", 9, 0)
		b.await(`document.activeElement.textContent == "As a list"`)
	})
	run("focus stays clear of the menu", func(b *browser) {
		b.open(usual, "", 1000, 700)
		b.eval(`byId("phase-phase-1").open = true; byId("task-T9").firstElementChild.focus(); scrollBy(0, topOf(byId("task-T8")) - 1)`)
		b.press("Tab", 9, 8)
		b.await(`document.activeElement.parentElement.id == "task-T8" && topOf(document.activeElement) >= document.querySelector("nav").getBoundingClientRect().bottom`)
	})
	run("the filter knows the legend", func(b *browser) {
		b.open(usual, "", 1000, 700)
		b.await(`all(".legend span").length > 3 && all(".legend span").every((entry) => {
			const [, count, word] = entry.textContent.match(/(\d+) (.*)/);
			filter.value = word;
			filter.dispatchEvent(new Event("input"));
			return all(".task:not([hidden])").length == count;
		})`)
	})
	run("a phone shows what needs you first", func(b *browser) {
		f := worked(t, 6, "Hash passwords")
		f.put(epicstate.FramingFile, strings.Repeat("A long goal. ", 40))
		f.State.Ending.Reason = strings.Repeat("A long reason. ", 40)
		b.open(pageOf(f.view()), "#", 360, 640)
		b.await(`document.querySelector("#needs .note").getBoundingClientRect().bottom < innerHeight`)
		b.open(usual, "#task-T119", 360, 640)
		b.await(`document.documentElement.scrollWidth <= innerWidth`)
	})
	run("ids are whole, and no arrow is behind a box", func(b *browser) {
		for _, tasks := range []int{18, 70} {
			for _, width := range []int{1000, 360} {
				b.open(tangled(t, tasks), "", width, 700)
				got := b.eval(`{
					const graph = all(".graph > svg").find((svg) => svg.checkVisibility());
					const boxes = all("a > svg", graph).map((svg) => ["x", "y", "width", "height"].map((name) => svg[name].baseVal.value));
					const cut = all("text.id", graph).filter((text) => text.getBBox().x + text.getBBox().width > boxes[0][2]);
					const hidden = all(".edges path", graph).filter((path) => {
						for (let along = 0; along < path.getTotalLength(); along += 8) {
							const p = path.getPointAtLength(along);
							if (boxes.some(([x, y, w, h]) => p.x > x + 1 && p.x < x + w - 1 && p.y > y && p.y < y + h)) return true;
						}
					});
					[boxes.length, all(".edges path", graph).length > boxes.length, cut.length, hidden.length].join()
				}`)
				if want := fmt.Sprint(tasks, ",true,0,0"); got != want {
					b.Errorf("at %d pixels: boxes, arrows, cut ids and hidden arrows are %v, want %s", width, got, want)
				}
			}
		}
	})
	run("a live page comes back as it was left", func(b *browser) {
		v := worked(t, 20, strings.Repeat("A line.\n\n", 60)).view()
		b.open(must(page.Render(v, must(v.Cost(nil)), true)), "#task-T2", 1000, 700)
		b.eval(`window.old = true; byId("task-T2").open = false; byId("task-T5").open = true;
			byId("attempt-T5-1").firstElementChild.focus(); scrollBy(0, topOf(byId("attempt-T5-1")) - 200);
			all("#task-T5 .message")[0].scrollTop = 90`)
		b.await(`!window.old && document.readyState == "complete" && history.scrollRestoration == "auto"`)
		b.await(`!byId("task-T2").open && document.activeElement.parentElement.id == "attempt-T5-1" &&
			Math.abs(topOf(byId("attempt-T5-1")) - 200) < 2 && all("#task-T5 .message")[0].scrollTop == 90`)
	})
}
