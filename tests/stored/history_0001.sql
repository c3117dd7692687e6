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
INSERT INTO "cases" VALUES('d71ad786-0162-498e-8694-7e29ad2a71c6',NULL,0,'en','["B-1"]','["B-1"]',1,'idle',1.79890950356049704548e+09,1.79890950362306165696e+09,NULL,NULL,NULL,0);
INSERT INTO "cases" VALUES('a2684e09-3260-4978-bacd-e1c1bfdee260',NULL,0,'en','["B-3"]','["B-3"]',1,'idle',1.79890951126754140851e+09,1.7989095113004767895e+09,NULL,NULL,NULL,0);
INSERT INTO "cases" VALUES('9ef4c2b1-5b22-4959-ab55-e0aec3bab26c',NULL,0,'en','["B-4"]','["B-4"]',1,'idle',1.79890951381640458103e+09,1.79890951386973333356e+09,NULL,NULL,NULL,0);
INSERT INTO "cases" VALUES('5a4ced1b-75d7-4a52-af0d-173c0f33713b',NULL,0,'en','["B-3"]','["B-3"]',1,'idle',1.7989095157697629929e+09,1.79890951580722784994e+09,NULL,NULL,NULL,0);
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
INSERT INTO "days" VALUES(20820,'CNY',1,12000,3,30500,-1);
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
INSERT INTO "events" VALUES(1,'rf_1a2d75ca87ca9eee125fd59',1.79890950361246633524e+09,'staff','cli','requested',30000,NULL);
INSERT INTO "events" VALUES(2,'rf_1a2d75ca87ca9eee125fd59',1.79890950361246633524e+09,'policy','system','awaiting_approval',30000,NULL);
INSERT INTO "events" VALUES(3,'rf_1a2d75ca87ca9eee125fd59',1.79890950557854056358e+09,'staff','cli','approved',30000,NULL);
INSERT INTO "events" VALUES(4,'rf_1a2d75ca87ca9eee125fd59',1.79890950558454346661e+09,'system','system','failed',30000,'["The payment was stopped: the order is now unpaid.","已停止付款：订单现在未付款。"]');
INSERT INTO "events" VALUES(5,'rf_1a2d75ca87ca9eee125fd59',1.79890950860795783994e+09,'staff','cli','seen',30000,'["Paid by hand as rf_1a2d75cbbff35e34e0558ae","已人工打款：rf_1a2d75cbbff35e34e0558ae"]');
INSERT INTO "events" VALUES(6,'rf_1a2d75cbbff35e34e0558ae',1.79890950860791444783e+09,'staff','cli','requested',30000,NULL);
INSERT INTO "events" VALUES(7,'rf_1a2d75cbbff35e34e0558ae',1.79890950860791444783e+09,'policy','system','awaiting_payout',30000,NULL);
INSERT INTO "events" VALUES(8,'rf_1a2d75cbbff35e34e0558ae',1.79890950861085176463e+09,'staff','cli','succeeded',30000,'["T-1","T-1"]');
INSERT INTO "events" VALUES(9,'rf_1a2d75cc67b1b82ac90dfcb',1798909511.29189,'staff','cli','requested',500,NULL);
INSERT INTO "events" VALUES(10,'rf_1a2d75cc67b1b82ac90dfcb',1798909511.29189,'policy','system','awaiting_approval',500,NULL);
INSERT INTO "events" VALUES(11,'rf_1a2d75cc67b1b82ac90dfcb',1.79890951255271029467e+09,'staff','cli','approved',500,NULL);
INSERT INTO "events" VALUES(12,'rf_1a2d75cc67b1b82ac90dfcb',1.79890951257855463024e+09,'system','system','awaiting_payout',500,NULL);
INSERT INTO "events" VALUES(13,'rf_1a2d75cd075bd8bfd69a6b5',1.79890951384570908552e+09,'staff','cli','requested',12000,NULL);
INSERT INTO "events" VALUES(14,'rf_1a2d75cd075bd8bfd69a6b5',1.79890951384570908552e+09,'policy','system','approved',12000,NULL);
INSERT INTO "events" VALUES(15,'rf_1a2d75cd075bd8bfd69a6b5',1.79890951386123943336e+09,'system','system','awaiting_payout',12000,NULL);
INSERT INTO "events" VALUES(16,'rf_1a2d75cd8116c44d8d3edb8',1.79890951579351949692e+09,'staff','cli','requested',9500,NULL);
INSERT INTO "events" VALUES(17,'rf_1a2d75cd8116c44d8d3edb8',1.79890951579351949692e+09,'policy','system','awaiting_approval',9500,NULL);
CREATE TABLE flags (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "flags" VALUES('money','real');
INSERT INTO "flags" VALUES('counted:alipay:R1','40.00');
INSERT INTO "flags" VALUES('counted:alipay:R2','30.00');
CREATE TABLE imports (
	id BIGINT NOT NULL, 
	complete BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "imports" VALUES(0,1);
INSERT INTO "imports" VALUES(1,1);
INSERT INTO "imports" VALUES(2,1);
INSERT INTO "imports" VALUES(3,1);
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
INSERT INTO "orders" VALUES('B-1','B-1','c1','CNY',30000,0,0,'delivered',NULL,NULL,NULL,NULL,'[]','manual',1.79890950608548784257e+09,0,3);
INSERT INTO "orders" VALUES('B-2','B-2','erased-cccf5e987828c580','CNY',5000,0,0,'delivered',NULL,NULL,NULL,NULL,'[]','manual',1.79890950608548784257e+09,0,3);
INSERT INTO "orders" VALUES('B-3','B-3','c3','CNY',10000,1000,0,'delivered',NULL,NULL,NULL,NULL,'[["MUG","Mug",1,4000],["LAMP","Lamp",1,8000]]','manual',1.79890950608548784257e+09,0,3);
INSERT INTO "orders" VALUES('B-4','B-4','c4','CNY',15000,0,0,'delivered',NULL,NULL,NULL,NULL,'[["CUP","Large cup",1,12000],["CUP","Small cup",1,3000]]','manual',1.79890950608548784257e+09,0,3);
INSERT INTO "orders" VALUES('B-5','B-5','c5','CNY',15000,0,4000,'delivered',NULL,NULL,NULL,NULL,'[]','manual',1.79890951447128772736e+09,0,3);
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
INSERT INTO "refunds" VALUES('rf_1a2d75ca87ca9eee125fd59','d71ad786-0162-498e-8694-7e29ad2a71c6',1,'B-1','B-1','c1','CNY',30000,30000,'{}','failed','[]','[["Refunds on this order would total ¥300.00; only totals below ¥200.00 are automatic.","该订单累计退款将达 ¥300.00，低于 ¥200.00 才能自动退款。"]]','The packaging arrived damaged, please refund.','staff',1.79890950361246633524e+09,'manual',NULL,30000,'delivered',NULL,'[]',0,0,0,0,NULL,'staff',1.79890950557852244374e+09,NULL,0,0,NULL,NULL,NULL,NULL,'["The payment was stopped: the order is now unpaid.","已停止付款：订单现在未付款。"]',0,0,3);
INSERT INTO "refunds" VALUES('rf_1a2d75cbbff35e34e0558ae','d71ad786-0162-498e-8694-7e29ad2a71c6',1,'B-1','B-1','c1','CNY',30000,30000,'{}','succeeded','[]','[["Refunds on this order would total ¥300.00; only totals below ¥200.00 are automatic.","该订单累计退款将达 ¥300.00，低于 ¥200.00 才能自动退款。"]]','The packaging arrived damaged, please refund.','staff',1.79890950860791444783e+09,'manual',NULL,30000,'delivered',NULL,'[]',0,0,0,0,NULL,'staff',1.79890950557852244374e+09,NULL,0,0,1.79890950860791444783e+09,NULL,NULL,'T-1',NULL,0,0,1);
INSERT INTO "refunds" VALUES('rf_1a2d75cc67b1b82ac90dfcb','a2684e09-3260-4978-bacd-e1c1bfdee260',1,'B-3','B-3','c3','CNY',500,500,'{"mug":1}','awaiting_payout','[["The amount is neither the whole balance nor the price of named items.","该金额既不是全部可退余额，也不是指定商品的实付金额。"]]','[["The amount is neither the whole balance nor the price of named items.","该金额既不是全部可退余额，也不是指定商品的实付金额。"]]','','staff',1798909511.29189,'manual',NULL,10000,'delivered',NULL,'["MUG"]',0,0,0,0,NULL,'staff',1.79890951255269026763e+09,NULL,0,0,1.79890951257855129241e+09,NULL,NULL,NULL,NULL,0,0,2);
INSERT INTO "refunds" VALUES('rf_1a2d75cd075bd8bfd69a6b5','9ef4c2b1-5b22-4959-ab55-e0aec3bab26c',1,'B-4','B-4','c4','CNY',12000,12000,'{"cup":1}','awaiting_payout','[]','[]','','staff',1.79890951384570908552e+09,'manual',NULL,15000,'delivered',NULL,'["CUP","CUP"]',0,0,0,1,NULL,'policy',1.79890951384570908552e+09,NULL,0,0,1.79890951386123442651e+09,NULL,NULL,NULL,NULL,0,0,1);
INSERT INTO "refunds" VALUES('rf_1a2d75cd8116c44d8d3edb8','5a4ced1b-75d7-4a52-af0d-173c0f33713b',1,'B-3','B-3','c3','CNY',9500,9500,'{"lamp":1}','awaiting_approval','[]','[["Automatic refunds are switched off.","自动退款已关闭。"]]','','staff',1.79890951579351949692e+09,'manual',NULL,10000,'delivered',NULL,'["LAMP"]',0,0,500,0,NULL,NULL,NULL,NULL,0,0,NULL,NULL,NULL,NULL,NULL,0,0,0);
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
INSERT INTO "turns" VALUES('d71ad786-0162-498e-8694-7e29ad2a71c6',1,1.79890950356049704548e+09,'staff','cli','The packaging arrived damaged, please refund.',NULL,0,'','[]','Your request for ¥300.00 on order B-1 is waiting for a person to review it. Nothing is paid yet.');
INSERT INTO "turns" VALUES('a2684e09-3260-4978-bacd-e1c1bfdee260',1,1.79890951126754140851e+09,'staff','cli','','["B-3","5",{"MUG":1},false,false]',0,'','[]','Your request for ¥5.00 on order B-3 is waiting for a person to review it. Nothing is paid yet.');
INSERT INTO "turns" VALUES('9ef4c2b1-5b22-4959-ab55-e0aec3bab26c',1,1.79890951381640458103e+09,'staff','cli','','["B-4",null,{"CUP":1},false,false]',0,'','[]','Your refund of ¥120.00 on order B-4 is approved. Our staff will pay it by hand; it has not been paid yet.');
INSERT INTO "turns" VALUES('5a4ced1b-75d7-4a52-af0d-173c0f33713b',1,1.7989095157697629929e+09,'staff','cli','','["B-3",null,{"LAMP":1},false,false]',0,'','[]','Your request for ¥95.00 on order B-3 is waiting for a person to review it. Nothing is paid yet.');
CREATE TABLE users (
	"key" TEXT NOT NULL, 
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	password_hash TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	PRIMARY KEY ("key")
);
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
