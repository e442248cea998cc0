package directory

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
)

const (
	defaultTier   = "free"
	maxTextLength = 256
)

// check trims the organization's text, and validates it. The other check methods do the same
// for their records.
func (o *Org) check(*shard) error {
	if o.Limits.CallsPerMinute != nil || o.Limits.StorageBytes != nil {
		return fault.Invalid("An organization has only limits.sessions. Set the other limits on its projects.")
	}
	return cmp.Or(cleanName(&o.Name), o.Limits.check())
}

func (p *Project) check(s *shard) error {
	err := cmp.Or(checkOwner(s.orgs, p.Org, "org_id", "organization"),
		cleanName(&p.Name), cleanText(&p.Repo, "repo"), cleanText(&p.Tier, "tier"), p.Limits.check())
	p.Tier = cmp.Or(p.Tier, defaultTier)
	if p.Retention != nil && *p.Retention < 0 {
		return fault.Invalid("retention cannot be negative.")
	}
	return err
}

// cleanProjects checks that the projects of a list, which may be nil, are an organization's, and
// drops repeats.
func cleanProjects(s *shard, org ident.ID, list **[]ident.ID) error {
	if *list == nil {
		return nil
	}
	distinct := []ident.ID{}
	for _, id := range **list {
		if project, ok := s.projects[id]; !ok || project.Org != org {
			return fault.Invalid("project_ids: the organization has no project %s.", id)
		}
		if !slices.Contains(distinct, id) {
			distinct = append(distinct, id)
		}
	}
	*list = &distinct
	return nil
}

func (l Limits) check() error {
	return cmp.Or(checkLimit(l.Sessions, "sessions"), checkLimit(l.CallsPerMinute, "calls_per_minute"),
		checkLimit(l.StorageBytes, "storage_bytes"))
}

func checkLimit[N int | int64](limit *N, field string) error {
	if limit != nil && *limit < 1 {
		return fault.Invalid("limits.%s must be at least 1, not %d.", field, *limit)
	}
	return nil
}

// checkOwner returns an error unless id, the value of a request's field, is one of the rows.
func checkOwner[T any](rows map[ident.ID]*T, id ident.ID, field, noun string) error {
	if id.IsZero() {
		return fault.Invalid("%s is required.", field)
	}
	if rows[id] == nil {
		return fault.NotFoundf("There is no %s %s.", noun, id)
	}
	return nil
}

func cleanName(name *string) error {
	if strings.TrimSpace(*name) == "" {
		return fault.Invalid("name is required.")
	}
	return cleanText(name, "name")
}

// cleanText trims a field, which must be one short line.
func cleanText(text *string, field string) error {
	*text = strings.TrimSpace(*text)
	switch {
	case utf8.RuneCountInString(*text) > maxTextLength:
		return fault.Invalid("%s is longer than %d characters.", field, maxTextLength)
	case !utf8.ValidString(*text) || strings.ContainsFunc(*text, unicode.IsControl):
		return fault.Invalid("%s must be one line of text, without control characters.", field)
	}
	return nil
}
