-- 0 in a hold that an older brake took.
ALTER TABLE holds ADD COLUMN taken_ms DEFAULT 0;

-- Side spend belongs to the branch of its session's last request before it, else of its first.
CREATE VIEW side_spend_on_branches AS
SELECT session, project, model, amount, at_ms, coalesce(
  (SELECT branch FROM requests r WHERE r.session = s.session AND r.at_ms <= s.at_ms
    ORDER BY r.at_ms DESC LIMIT 1),
  (SELECT branch FROM requests r WHERE r.session = s.session ORDER BY r.at_ms LIMIT 1),
  ''
) AS branch FROM side_spend s;

CREATE TABLE side_branches (
  session INTEGER, branch, project, model, at_ms, amount,
  PRIMARY KEY (session, branch, project, model)
) WITHOUT ROWID;
CREATE INDEX side_branches_by_branch ON side_branches (branch);

INSERT INTO side_branches SELECT session, branch, project, model, max(at_ms), sum(amount)
FROM side_spend_on_branches WHERE branch <> '' GROUP BY 1, 2, 3, 4;

-- The prompt of a request's last iteration, where its counts add up several; else 0.
ALTER TABLE requests ADD COLUMN last_prompt DEFAULT 0;
CREATE INDEX unsettled_requests ON requests (at_ms) WHERE NOT settled;
-- The transcripts that are left are read again, for those and for declined attempts.
DELETE FROM files;
