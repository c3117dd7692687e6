BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE cases (
	thread TEXT NOT NULL, 
	customer TEXT, 
	confirms BOOLEAN NOT NULL, 
	lang TEXT NOT NULL, 
	named TEXT NOT NULL, 
	focus TEXT NOT NULL, 
	turn INTEGER NOT NULL, 
	state TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	"key" TEXT, 
	fingerprint TEXT, 
	error TEXT, 
	failures INTEGER NOT NULL, 
	PRIMARY KEY (thread), 
	UNIQUE ("key")
);
INSERT INTO "cases" VALUES('2e6aeee3-6ccb-4a32-9da9-78ce604e1d03',NULL,0,'en','["A-1"]','["A-1"]',1,'idle',1798761600.0,1798761600.0,NULL,NULL,NULL,0);
INSERT INTO "cases" VALUES('f2fac9ad-47d1-42da-b731-40269ea67671',NULL,0,'zh','["A-2"]','["A-2"]',1,'idle',1798761600.0,1798761600.0,NULL,NULL,NULL,0);
INSERT INTO "cases" VALUES('7436cb3e-88ed-4fca-8d58-471dbf4f0ea3',NULL,0,'en','["A-3"]','["A-3"]',1,'idle',1798761600.0,1798761600.0,NULL,NULL,NULL,0);
INSERT INTO "cases" VALUES('8ef9e48a-99da-4b2c-a0a3-312a2648aec4','c3',1,'en','["A-4"]','["A-4"]',1,'idle',1798761600.0,1798761600.0,NULL,NULL,NULL,0);
CREATE TABLE credentials (
	hash TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	expires_at DOUBLE, 
	PRIMARY KEY (hash)
);
CREATE TABLE days (
	day INTEGER NOT NULL, 
	currency TEXT NOT NULL, 
	automatic_count INTEGER NOT NULL, 
	automatic_minor BIGINT NOT NULL, 
	reviewed_count INTEGER NOT NULL, 
	reviewed_minor BIGINT NOT NULL, 
	waited_seconds BIGINT NOT NULL, 
	PRIMARY KEY (day, currency)
);
INSERT INTO "days" VALUES(20819,'CNY',1,3000,0,0,0);
CREATE TABLE events (
	id INTEGER NOT NULL, 
	refund_id TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	actor TEXT NOT NULL, 
	via TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	amount_minor BIGINT NOT NULL, 
	note TEXT, 
	PRIMARY KEY (id), 
	FOREIGN KEY(refund_id) REFERENCES refunds (id)
);
INSERT INTO "events" VALUES(1,'rf_1a2ce8bd400c3ac1e2c02c4',1798761600.0,'staff','cli','requested',3000,NULL);
INSERT INTO "events" VALUES(2,'rf_1a2ce8bd400c3ac1e2c02c4',1798761600.0,'policy','system','approved',3000,NULL);
INSERT INTO "events" VALUES(3,'rf_1a2ce8bd400c3ac1e2c02c4',1798761600.0,'system','system','awaiting_payout',3000,NULL);
INSERT INTO "events" VALUES(4,'rf_1a2ce8bd400aa4c63b14bbb',1798761600.0,'staff','cli','requested',30000,NULL);
INSERT INTO "events" VALUES(5,'rf_1a2ce8bd400aa4c63b14bbb',1798761600.0,'policy','system','awaiting_approval',30000,NULL);
INSERT INTO "events" VALUES(6,'rf_1a2ce8bd4009024fd8be41f',1798761600.0,'staff','cli','requested',150000,NULL);
INSERT INTO "events" VALUES(7,'rf_1a2ce8bd4009024fd8be41f',1798761600.0,'policy','system','awaiting_approval',150000,NULL);
INSERT INTO "events" VALUES(8,'rf_1a2ce8bd4009024fd8be41f',1798761600.0,'lead','web','first_approval',150000,NULL);
INSERT INTO "events" VALUES(9,'rf_1a2ce8bd400a3ab4f51434e',1798761600.0,'customer','chat','requested',4000,NULL);
INSERT INTO "events" VALUES(10,'rf_1a2ce8bd400a3ab4f51434e',1798761600.0,'policy','system','awaiting_customer',4000,NULL);
CREATE TABLE flags (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "flags" VALUES('money','real');
CREATE TABLE imports (
	id BIGINT NOT NULL, 
	complete BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "imports" VALUES(0,1);
INSERT INTO "imports" VALUES(1,1);
CREATE TABLE orders (
	"key" TEXT NOT NULL, 
	order_id TEXT NOT NULL, 
	customer TEXT, 
	currency TEXT NOT NULL, 
	total_minor BIGINT NOT NULL, 
	shipping_minor BIGINT NOT NULL, 
	refunded_minor BIGINT NOT NULL, 
	status TEXT NOT NULL, 
	ordered_at DOUBLE, 
	delivered_at DOUBLE, 
	payment_reference TEXT, 
	note TEXT, 
	items TEXT NOT NULL, 
	gateway TEXT NOT NULL, 
	as_of DOUBLE NOT NULL, 
	refunded_before_minor BIGINT NOT NULL, 
	import_id BIGINT NOT NULL, 
	PRIMARY KEY ("key", import_id), 
	CONSTRAINT order_amounts CHECK (total_minor >= 0 AND shipping_minor >= 0 AND refunded_minor >= 0)
);
INSERT INTO "orders" VALUES('A-1','A-1','c1','CNY',9000,0,0,'delivered',NULL,NULL,NULL,NULL,'[["MUG","杯子",3,9000]]','manual',1798761600.0,0,1);
INSERT INTO "orders" VALUES('A-2','A-2','c1','CNY',30000,0,0,'delivered',NULL,NULL,NULL,NULL,'[]','manual',1798761600.0,0,1);
INSERT INTO "orders" VALUES('A-3','A-3','c2','CNY',150000,0,0,'delivered',NULL,NULL,NULL,NULL,'[]','manual',1798761600.0,0,1);
INSERT INTO "orders" VALUES('A-4','A-4','c3','CNY',4000,0,0,'delivered',NULL,NULL,NULL,NULL,'[]','manual',1798761600.0,0,1);
CREATE TABLE outbox (
	id TEXT NOT NULL, 
	channel TEXT NOT NULL, 
	topic TEXT NOT NULL, 
	refund_id TEXT NOT NULL, 
	body TEXT, 
	due_at DOUBLE NOT NULL, 
	tries INTEGER NOT NULL, 
	reached TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE refunds (
	id TEXT NOT NULL, 
	thread TEXT NOT NULL, 
	turn INTEGER NOT NULL, 
	order_key TEXT NOT NULL, 
	order_id TEXT NOT NULL, 
	customer TEXT, 
	currency TEXT NOT NULL, 
	amount_minor BIGINT NOT NULL, 
	requested_minor BIGINT NOT NULL, 
	items TEXT NOT NULL, 
	status TEXT NOT NULL, 
	doubts TEXT NOT NULL, 
	reasons TEXT NOT NULL, 
	words TEXT NOT NULL, 
	requested_by TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	gateway TEXT NOT NULL, 
	payment_reference TEXT, 
	order_total_minor BIGINT NOT NULL, 
	order_status TEXT NOT NULL, 
	order_dated_at DOUBLE, 
	skus TEXT NOT NULL, 
	reported_minor BIGINT NOT NULL, 
	elsewhere_minor BIGINT NOT NULL, 
	earlier_minor BIGINT NOT NULL, 
	automatic BOOLEAN NOT NULL, 
	first_approver TEXT, 
	decided_by TEXT, 
	decided_at DOUBLE, 
	decision_note TEXT, 
	sends INTEGER NOT NULL, 
	checks INTEGER NOT NULL, 
	sent_at DOUBLE, 
	resend_after DOUBLE, 
	due_at DOUBLE, 
	reference TEXT, 
	problem TEXT, 
	needs_person BOOLEAN NOT NULL, 
	restored BOOLEAN NOT NULL, 
	version INTEGER NOT NULL, 
	PRIMARY KEY (id), 
	CONSTRAINT refund_decided CHECK (status IN ('awaiting_customer', 'awaiting_approval') OR (decided_by IS NOT NULL AND decided_at IS NOT NULL)), 
	CONSTRAINT refund_amount CHECK (amount_minor > 0 AND amount_minor <= requested_minor), 
	FOREIGN KEY(thread) REFERENCES cases (thread)
);
INSERT INTO "refunds" VALUES('rf_1a2ce8bd400c3ac1e2c02c4','2e6aeee3-6ccb-4a32-9da9-78ce604e1d03',1,'A-1','A-1','c1','CNY',3000,3000,'{"mug":1}','awaiting_payout','[]','[]','','staff',1798761600.0,'manual',NULL,9000,'delivered',NULL,'["MUG"]',0,0,0,1,NULL,'policy',1798761600.0,NULL,0,0,1798761600.0,NULL,NULL,NULL,NULL,0,0,1);
INSERT INTO "refunds" VALUES('rf_1a2ce8bd400aa4c63b14bbb','f2fac9ad-47d1-42da-b731-40269ea67671',1,'A-2','A-2','c1','CNY',30000,30000,'{}','awaiting_approval','[]','[["Refunds on this order would total ¥300.00; only totals below ¥200.00 are automatic.","该订单累计退款将达 ¥300.00，低于 ¥200.00 才能自动退款。"]]','包装破了，请退款','staff',1798761600.0,'manual',NULL,30000,'delivered',NULL,'[]',0,0,0,0,NULL,NULL,NULL,NULL,0,0,NULL,NULL,NULL,NULL,NULL,0,0,0);
INSERT INTO "refunds" VALUES('rf_1a2ce8bd4009024fd8be41f','7436cb3e-88ed-4fca-8d58-471dbf4f0ea3',1,'A-3','A-3','c2','CNY',150000,150000,'{}','awaiting_approval','[]','[["Refunds on this order would total ¥1,500.00; only totals below ¥200.00 are automatic.","该订单累计退款将达 ¥1,500.00，低于 ¥200.00 才能自动退款。"],["This customer''s automatic refunds would pass ¥600.00 in 30 days.","该顾客 30 天内的自动退款将超过 ¥600.00。"],["This amount needs two approvers.","该金额需要两人批准。"]]','The packaging arrived damaged, please refund.','staff',1798761600.0,'manual',NULL,150000,'delivered',NULL,'[]',0,0,0,0,'lead',NULL,NULL,NULL,0,0,NULL,NULL,NULL,NULL,NULL,0,0,1);
INSERT INTO "refunds" VALUES('rf_1a2ce8bd400a3ab4f51434e','8ef9e48a-99da-4b2c-a0a3-312a2648aec4',1,'A-4','A-4','c3','CNY',4000,4000,'{}','awaiting_customer','[]','[]','please refund A-4','customer',1798761600.0,'manual',NULL,4000,'delivered',NULL,'[]',0,0,0,0,NULL,NULL,NULL,NULL,0,0,NULL,NULL,NULL,NULL,NULL,0,0,0);
CREATE TABLE turns (
	thread TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	actor TEXT NOT NULL, 
	via TEXT NOT NULL, 
	message TEXT NOT NULL, 
	request TEXT, 
	rules_only BOOLEAN NOT NULL, 
	answer TEXT NOT NULL, 
	notices TEXT NOT NULL, 
	reply TEXT, 
	PRIMARY KEY (thread, number), 
	FOREIGN KEY(thread) REFERENCES cases (thread)
);
INSERT INTO "turns" VALUES('2e6aeee3-6ccb-4a32-9da9-78ce604e1d03',1,1798761600.0,'staff','cli','','["A-1",null,{"MUG":1},false,false]',0,'','[]','Your refund of ¥30.00 on order A-1 is approved. Our staff will pay it by hand; it has not been paid yet.');
INSERT INTO "turns" VALUES('f2fac9ad-47d1-42da-b731-40269ea67671',1,1798761600.0,'staff','cli','包装破了，请退款',NULL,0,'','[]','订单 A-2 的 ¥300.00 退款申请正在等待人工审核，目前尚未退款。');
INSERT INTO "turns" VALUES('7436cb3e-88ed-4fca-8d58-471dbf4f0ea3',1,1798761600.0,'staff','cli','The packaging arrived damaged, please refund.',NULL,0,'','[]','Your request for ¥1,500.00 on order A-3 is waiting for a person to review it. Nothing is paid yet.');
INSERT INTO "turns" VALUES('8ef9e48a-99da-4b2c-a0a3-312a2648aec4',1,1798761600.0,'customer','chat','please refund A-4',NULL,0,'','[]','Please confirm a refund of ¥40.00 on order A-4. Nothing is paid yet.');
CREATE TABLE users (
	"key" TEXT NOT NULL, 
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	password_hash TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "users" VALUES('lead','lead','admin','$argon2id$v=19$m=65536,t=3,p=4$7E3DzXWB33Fmqbz86C7bCw$YPUHSdNsPLZRdfDTcJWX+kmJVNgNYT8R9EgZ+NxfLkA',1798761600.0);
CREATE INDEX cases_by_customer ON cases (customer, created_at) WHERE customer IS NOT NULL;
CREATE INDEX cases_unfinished ON cases (updated_at) WHERE state <> 'idle';
CREATE INDEX orders_by_customer ON orders (customer) WHERE customer IS NOT NULL;
CREATE INDEX outbox_due ON outbox (channel, due_at);
CREATE INDEX refunds_by_customer ON refunds (customer, id) WHERE customer IS NOT NULL;
CREATE INDEX refunds_by_order ON refunds (order_key);
CREATE INDEX refunds_by_status ON refunds (status, id);
CREATE INDEX refunds_by_thread ON refunds (thread);
CREATE INDEX refunds_due ON refunds (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX refunds_stuck ON refunds (id) WHERE needs_person;
CREATE INDEX events_by_refund ON events (refund_id);
CREATE TRIGGER refunds_exceed_the_payment BEFORE INSERT ON refunds WHEN NEW.status NOT IN ('rejected', 'withdrawn', 'expired', 'failed') AND NEW.order_total_minor < NEW.amount_minor + NEW.elsewhere_minor + (
            SELECT coalesce(sum(amount_minor), 0) FROM refunds
            WHERE order_key = NEW.order_key AND status NOT IN ('rejected', 'withdrawn', 'expired', 'failed')) BEGIN SELECT RAISE(ABORT, 'refunds_exceed_the_payment'); END;
CREATE TRIGGER a_refund_cannot_grow_or_move BEFORE UPDATE ON refunds WHEN NEW.amount_minor > OLD.amount_minor OR NEW.id <> OLD.id OR NEW.order_key <> OLD.order_key
            OR NEW.currency <> OLD.currency BEGIN SELECT RAISE(ABORT, 'a_refund_cannot_grow_or_move'); END;
CREATE TRIGGER a_decision_is_final BEFORE UPDATE ON refunds WHEN OLD.status NOT IN ('awaiting_customer', 'awaiting_approval') AND (NEW.status IN ('awaiting_customer', 'awaiting_approval') OR NEW.amount_minor <> OLD.amount_minor
            OR NEW.decided_by <> OLD.decided_by OR NEW.decided_at <> OLD.decided_at
            OR (OLD.status IN ('rejected', 'withdrawn', 'expired', 'failed') AND NEW.status <> OLD.status)) BEGIN SELECT RAISE(ABORT, 'a_decision_is_final'); END;
CREATE TRIGGER a_refund_is_paid_once BEFORE UPDATE ON refunds WHEN OLD.status IN ('succeeded', 'pending', 'awaiting_payout')
            AND NEW.status NOT IN (OLD.status, 'succeeded', 'failed') BEGIN SELECT RAISE(ABORT, 'a_refund_is_paid_once'); END;
CREATE TRIGGER events_never_change BEFORE UPDATE ON events WHEN 1 = 1 BEGIN SELECT RAISE(ABORT, 'events_never_change'); END;
CREATE TRIGGER events_are_kept BEFORE DELETE ON events WHEN NOT EXISTS (SELECT 1 FROM flags WHERE name = 'money' AND value = 'sandbox') BEGIN SELECT RAISE(ABORT, 'events_are_kept'); END;
COMMIT;
