package console

import (
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/runtime/oauth"
)

// accessLevel says who may use a route. A project's pages are also closed to anyone who does not
// have that project.
type accessLevel int

const (
	anyone accessLevel = iota
	signedIn
	admins // The operator, and members with the admin role.
	operatorOnly
)

// route is one page.
type route struct {
	access accessLevel
	// section is the item of the navigation to highlight.
	section string
	show    func(*pageRequest) error
	// forms has a function for each of the page's forms, which post to the page itself. The form
	// that is named "" needs no field to name it.
	forms forms
}

// forms are by name. Each function applies a form and redirects. If it fails, the page is shown
// again with the error and with what was typed.
type forms map[string]func(*pageRequest) error

const (
	loginPath = "/console/login"
	// CallbackPath is where the identity provider sends people back to.
	CallbackPath = loginPath + "/callback"
	inProject    = "/console/p/{project}"
)

var routes = map[string]route{
	loginPath:           {anyone, "", showLogin, forms{"": signIn, "organization": chooseOrganization}},
	loginPath + "/sso":  {anyone, "", beginSSO, nil},
	CallbackPath:        {anyone, "", finishSSO, nil},
	"/console/logout":   {anyone, "", redirectToLogin, forms{"": signOut}},
	oauth.AuthorizePath: {signedIn, "", showConsent, forms{"": answerConsent}},

	"/console/":         {signedIn, "", func(*pageRequest) error { return fault.NotFoundf("There is no such page.") }, nil},
	"/console/{$}":      {signedIn, "", redirectHome, nil},
	"/console/projects": {signedIn, "projects", showProjects, forms{"": createProject}},
	"/console/grants":   {signedIn, "grants", showGrants, forms{"": revokeGrant}},
	"/console/audit":    {admins, "audit", showAudit, nil},
	"/console/runtime":  {operatorOnly, "runtime", showRuntime, nil},
	"/console/o/{org}":  {admins, "organization", showOrganization, forms{"organization": orgForm.save, "member": memberForm.save, "account": accountForm.save}},

	inProject + "/{$}":             {signedIn, "overview", showOverview, nil},
	inProject + "/suggestions":     {signedIn, "", serveSuggestions, nil},
	inProject + "/traces":          {signedIn, "traces", showTraces, nil},
	inProject + "/traces/{id}":     {signedIn, "traces", showTrace, forms{"rating": rateTrace}},
	inProject + "/compare":         {signedIn, "traces", showComparison, nil},
	inProject + "/conversations":   {signedIn, "conversations", showConversations, nil},
	inProject + "/conversation":    {signedIn, "conversations", showTranscript, forms{"rating": rateTrace}},
	inProject + "/users":           {signedIn, "conversations", showUsers, nil},
	inProject + "/explore":         {signedIn, "explore", showExplore, nil},
	inProject + "/explore.csv":     {signedIn, "explore", downloadCSV, nil},
	inProject + "/explain":         {signedIn, "explore", showExplanation, nil},
	inProject + "/detections":      {signedIn, "detections", showDetections, nil},
	inProject + "/detections/new":  {signedIn, "detections", showNewDetection, forms{"detection": saveDetection}},
	inProject + "/detections/{id}": {signedIn, "detections", showDetection, forms{"detection": saveDetection, "state": changeDetectionState}},
	inProject + "/incidents":       {signedIn, "incidents", showIncidents, nil},
	inProject + "/incidents/{id}":  {signedIn, "incidents", showIncident, nil},
	inProject + "/fixes":           {signedIn, "fixes", showBoard, nil},
	inProject + "/fixes/{id}":      {signedIn, "fixes", showFix, forms{"": changeFix}},
	inProject + "/alerts":          {admins, "alerts", showAlerts, forms{"alert": alertForm.save}},
	inProject + "/alerts/{id}":     {admins, "alerts", showAlert, forms{"alert": alertForm.save, "test": testAlert}},
	inProject + "/settings":        {signedIn, "settings", showSettings, forms{"key": keyForm.save, "project": projectForm.save}},
}
