package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/runtime/httperror"
)

// showError shows an error on the page that is about to be rendered.
func (r *pageRequest) showError(err error) {
	if httpErr, ok := errors.AsType[*httperror.Error](err); ok {
		r.status, r.Problem = httpErr.Status, forPeople(httpErr.Message)
		if httpErr.RetryAfter > 0 {
			r.setRetryHeaders(httpErr)
		}
		return
	}
	public := fault.Public(err)
	if public.Code == fault.Internal {
		r.Log.Error("console page failed", "page", r.Pattern, "error", err)
	}
	r.status, _ = public.HTTPStatus()
	r.Problem = forPeople(public.Message)
}

// setRetryHeaders tells the user how long to wait, and has a GET reload by itself. A form is
// never resubmitted automatically.
func (r *pageRequest) setRetryHeaders(httpErr *httperror.Error) {
	seconds := strconv.Itoa(httpErr.RetryAfter)
	r.w.Header().Set("Retry-After", seconds)
	if httpErr.Quota.Counted() && r.Member != nil {
		r.Problem = fmt.Sprintf("You have opened %d pages in a minute", httpErr.Quota.Limit)
	} else if httpErr.Quota.Counted() {
		r.Problem = fmt.Sprintf("The project has used its %d calls for this minute, and each page is one", httpErr.Quota.Limit)
	}
	if r.Method == http.MethodPost {
		r.Problem += ". Nothing is lost: send the form again in " + seconds + " s."
		return
	}
	r.w.Header().Set("Refresh", seconds)
	r.Problem += ". This page loads again in " + seconds + " s."
}

// renderError shows the error page, or redirects to the login page if the user is not signed
// in.
func (r *pageRequest) renderError(err error) {
	if r.Project == nil {
		r.Base = ""
	}
	if errors.Is(err, errSignedOut) {
		r.SignedIn, r.Problem = false, ""
	} else {
		r.showError(err)
	}
	if errors.Is(err, errSignedOut) || errors.Is(err, errWrongSecret) {
		err = r.askToSignIn()
	} else {
		err = r.render("problem", http.StatusText(r.status))
	}
	if err != nil {
		r.Log.Error("console page failed", "page", r.Pattern, "error", err)
		http.Error(r.w, r.Problem, cmp.Or(r.status, http.StatusInternalServerError))
	}
}

// MayResend reports whether the error page should offer to send a form again, because it failed
// for a passing reason.
func (r *pageRequest) MayResend() bool {
	return r.Method == http.MethodPost && (r.status == http.StatusTooManyRequests || r.status >= http.StatusInternalServerError)
}

// hasStatus reports whether an error is a refusal with an HTTP status.
func hasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*httperror.Error](err)
	return ok && refusal.Status == status
}
