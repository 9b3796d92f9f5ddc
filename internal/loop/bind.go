package loop

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"epicloop/epicstate"
	"epicloop/internal/host"
	"epicloop/roles"
)

// Bind binds a session to the epic that a user named. Planning may name a new one.
func Bind(ctx context.Context, project epicstate.Project, slug, session string, request epicstate.Request) (Outcome, error) {
	epic, err := project.Find(slug, session)
	if err != nil && request.Options.Mode == roles.PlanningMode && epicstate.CheckSlug(slug) == nil {
		if epic, err = project.Epic(slug), project.RequireGit(); err == nil {
			_, err = Create(epic, "", nil)
		}
	}
	if err != nil {
		return Outcome{}, err
	}
	out, err := bind(ctx, epic, session, request)
	out.Notices = slices.Insert(out.Notices, 0, fmt.Sprintf("Bound to %s in %s mode.", epic.Slug, request.Options.Mode))
	return out, err
}

// bind makes a session the epic's driver. From inside a sandbox, where the
// record cannot be written, it leaves a request for the session's next hook call.
func bind(ctx context.Context, epic epicstate.Epic, session string, request epicstate.Request) (Outcome, error) {
	if err := epic.RequireGit(); err != nil {
		return Outcome{}, err
	}
	if other, ok := epicstate.FindBinding(session, epic.Root); ok && other.Slug != epic.Slug && other.Repo.Common == epic.Common {
		if record, err := other.Epic().Load(); err == nil && record.Driver.ID == session && record.State.Live() {
			return Outcome{}, Refusal(fmt.Sprintf("this session is running %s\nhint: pause that first: epicloop pause --now --slug %[1]s", other.Slug))
		}
	}
	binding := epicstate.Binding{Session: session, Repo: epic.Repo, Slug: epic.Slug}
	driver := epicstate.Driver{ID: session}
	l := New(epic)
	defer l.Close()
	err := fs.ErrPermission // this sandbox lets the record be written, but only a hook sees the true work tree
	if !host.InsideSandbox() {
		err = l.Start(ctx, epic, driver, request)
	}
	if forbidden(err) {
		forecast, err := Preview(epic, driver, request, nil)
		if err != nil {
			return Outcome{}, err
		}
		if request.Options.Prompted && request.Options.Mode != roles.PlanningMode {
			if paths, err := epic.Uncommitted(); err == nil {
				request.Found = &epicstate.Found{Tracker: trackerDigest(epic), Uncommitted: withoutPlaceholders(epic.Root, paths)}
			}
		}
		binding.Request = &request
		if err := binding.Save(); err != nil {
			return Outcome{}, fmt.Errorf("%w\nhint: ask the user to type this as a prompt: epicloop start %s", err, epic.Slug)
		}
		return forecast.Outcome, nil
	}
	if err == nil {
		err = binding.Save()
	}
	if err != nil {
		return Outcome{}, err
	}
	if request.Options.Mode == roles.PlanningMode {
		l.out.send = request.Options.Prompted
	} else if request.Options.Prompted {
		if err := l.HandOver(ctx, ToAgent); err != nil {
			return Outcome{}, err
		}
	}
	return l.Finish(ctx)
}

func withoutPlaceholders(root string, paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Lstat(filepath.Join(root, path))
		return err == nil && host.IsPlaceholder(info)
	})
}

func trackerDigest(epic epicstate.Epic) string {
	src, _ := epic.ReadTracker() // the start reports a failure
	return epicstate.Digest(src)
}

// forbidden reports whether an error is a sandbox's refusal to let us write.
func forbidden(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
}
